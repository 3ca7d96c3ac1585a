/** Reads the parts of a response, of which the last is the end. */

import { MAX_PIECE } from "../generated/protocol";
import { type Bytes, concat } from "../protocol/bytes";
import { type Part, readPart } from "../protocol/stream-frames";
import type { Stream } from "../protocol/yamux-stream";

/** As the host sent them, which a WebSocket's messages need. */
export async function* partsOf(stream: Pick<Stream, "read">): AsyncGenerator<Part> {
  for (;;) {
    const part = await readPart(stream);
    yield part;
    if (part.kind === "end") return;
  }
}

/**
 * Joins the pieces of a fast download, since each part wakes two more processes, whatever its size. A small piece, such
 * as an event, is never held back.
 */
export async function* joinedParts(stream: Pick<Stream, "read">): AsyncGenerator<Part> {
  let next = readPart(stream);
  for (;;) {
    const first = await next;
    if (first.kind === "end") return yield first;
    next = readAhead(stream);
    if (first.kind !== "piece" || first.bytes.length < LARGE) {
      yield first;
      continue;
    }
    const pieces: Bytes[] = [first.bytes];
    const paused = new Promise<undefined>((resolve) => setTimeout(resolve, JOIN_WAIT_MS));
    for (let length = first.bytes.length; length < JOINED; ) {
      // A failure is met again in the next round, after what came before it has been passed on.
      const part = await Promise.race([next.catch(() => undefined), paused]);
      if (part?.kind !== "piece" || length + part.bytes.length > MAX_PIECE) break;
      pieces.push(part.bytes);
      length += part.bytes.length;
      next = readAhead(stream);
    }
    yield pieces.length > 1 ? { kind: "piece", bytes: concat(...pieces) } : first;
  }
}

/** Nobody may be left to await it. */
function readAhead(stream: Pick<Stream, "read">): Promise<Part> {
  const part = readPart(stream);
  part.catch(() => {});
  return part;
}

const LARGE = 16 * 1024;
const JOINED = 448 * 1024;
/** Too short to notice. */
const JOIN_WAIT_MS = 8;
