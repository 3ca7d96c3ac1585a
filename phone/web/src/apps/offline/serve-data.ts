/** Answers an app's reads of its shared data, and passes on the writes that only the host can take. */

import { REPLY_TIMEOUT_MS } from "../../client/transport/pipe";
import { utf8 } from "../../protocol/bytes";
import { StreamError } from "../port-stream";
import type { Copy } from "./copy";
import type { CopyHandle } from "./handle";
import { etagOf } from "./json";
import { changesTo, shownValue, waitingOperations } from "./queue";
import { ownHeaders, type Reply } from "./reply";
import type { Session } from "./session";

export const JSON_TYPE = "application/json";
export const EVENTS_TYPE = "text/event-stream";

/** The host answers if it can, since the copy may not yet show a PUT that has just been answered. */
export async function serveValue(reply: Reply, session: Session, key?: string): Promise<void> {
  const isCurrent = await session.isCurrent();
  const isChanged = changesTo(session.handle.current?.changes ?? [], key).length > 0;
  if (isCurrent && !isChanged) {
    try {
      return await reply.passOn();
    } catch (error) {
      if (reply.hasStarted || !(error instanceof StreamError) || error.why !== "unreachable") throw error;
    }
  }
  const copy = session.handle.current;
  if (!copy?.data) throw new StreamError("unreachable");
  const json = shownValue(copy, key);
  if (json === undefined) return reply.plain(404, "Nothing is stored under this key.");
  const etag = etagOf(json);
  return reply.whole(reply.header("if-none-match") === etag ? 304 : 200, JSON_TYPE, json, [["etag", etag]]);
}

/** The host's events, with the waiting changes applied. An event named `waiting` lists those changes. */
export async function serveEvents(reply: Reply, handle: CopyHandle, key?: string): Promise<void> {
  reply.start(200, ownHeaders(EVENTS_TYPE));
  let seen: Copy | undefined;
  let told = { value: "", waiting: "" };
  for (;;) {
    seen = await handle.until((copy) => copy !== seen && copy.data !== undefined, reply.signal);
    const json = shownValue(seen, key);
    const value = `id: ${json === undefined ? "" : etagOf(json)}\ndata: ${json ?? "null"}\n\n`;
    const waiting = waitingOperations(seen, key);
    // First, so that no change is shown as saved for a moment.
    if (waiting !== told.waiting) await reply.write(utf8(`event: waiting\ndata: ${waiting}\n\n`));
    if (value !== told.value) await reply.write(utf8(value));
    told = { value, waiting };
  }
}

/** A PUT or DELETE follows the changes that were made before it, or is not sent at all. */
export async function serveWrite(reply: Reply, session: Session, key: string): Promise<void> {
  const last = changesTo(session.handle.current?.changes ?? [], key).at(-1)?.number ?? 0;
  const isClear = ({ changes }: Copy): boolean => changes.every(({ number }) => number > last);
  const isReady =
    (await session.reach()) &&
    (await session.handle.until(isClear, AbortSignal.timeout(REPLY_TIMEOUT_MS)).catch(() => false));
  return isReady ? reply.passOn() : reply.plain(503, "This was not saved, because the computer cannot be reached.");
}
