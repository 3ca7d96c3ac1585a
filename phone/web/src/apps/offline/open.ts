/** Opens a folder app from the phone's copy, or makes a first one. */

import type { ListedApp } from "../../generated/protocol";
import { Failure } from "../boot-frame";
import { StreamError } from "../port-stream";
import type { Tunnel } from "../tunnel";
import { isComplete } from "./copy";
import { FolderApp } from "./folder-app";
import { CopyHandle } from "./handle";
import { Session } from "./session";

/** Resolves to nothing if no copy can be kept. The host then answers everything, as it does for a server. */
export async function openFolderApp(
  tunnel: Tunnel,
  host: string,
  app: ListedApp,
  closing: AbortSignal,
): Promise<FolderApp | undefined> {
  const handle = await CopyHandle.open(host, app).catch(() => undefined);
  const copy = handle?.current;
  if (!handle || !copy || closing.aborted) return undefined;
  const life = new AbortController();
  closing.addEventListener("abort", () => life.abort());
  const session = new Session(tunnel, handle, life.signal);

  if (isComplete(copy, Date.now())) {
    if (copy.files?.version === app.version) return new FolderApp(session, app, false);
    const isCurrent = await (session.isHostOnline ? session.reach() : session.isCurrent());
    return new FolderApp(session, app, !isCurrent);
  }
  if (await session.reach()) return new FolderApp(session, app, false);
  life.abort();
  if (session.failure instanceof StreamError && session.failure.why === "unreachable") throw new Failure("unreachable");
  return undefined;
}
