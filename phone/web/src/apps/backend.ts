/** Answers the requests of one open app. */

import type { KnownHost } from "../client/keyring";
import type { ListedApp } from "../generated/protocol";
import { takeOrDial } from "./ahead/spare-channel";
import { Failure } from "./boot-frame";
import { serveFrame } from "./gateway";
import { openFolderApp } from "./offline/open";
import { isDevServer } from "./pool";
import { FileCache } from "./server-files/cache";
import { Tunnel } from "./tunnel";

export interface Backend {
  /** Serves the port of the app's frame until the app closes. */
  serve(port: MessagePort, onReport: (report: "running" | "no_worker" | "no_policy") => void): void;
}

/** Resolves once the app's requests can be answered. `onGone` is called when the host no longer lets it be opened. */
export async function openBackend(
  host: () => KnownHost,
  app: ListedApp,
  closing: AbortSignal,
  onGone: () => void,
): Promise<Backend> {
  const tunnel = new Tunnel(host, app, closing, onGone, takeOrDial);
  onWake(() => tunnel.wake(), closing);
  const local = app.is_folder ? await openFolderApp(tunnel, host().card.id, app, closing) : undefined;
  if (!local) await tunnel.connect().catch(() => Promise.reject(new Failure("unreachable")));
  // A dev server's files are a project's source, which the phone stores no more than it does a conversation.
  const isKept = !app.is_folder && !isDevServer(app.id);
  const cache = isKept ? new FileCache({ host: host().card.id, app: app.id }) : undefined;
  return { serve: (port, onReport) => serveFrame(port, tunnel, closing, onReport, { local, cache }) };
}

function onWake(wake: () => void, signal: AbortSignal): void {
  document.addEventListener("visibilitychange", () => document.hidden || wake(), { signal });
  for (const event of ["online", "offline", "pageshow"]) addEventListener(event, wake, { signal });
}
