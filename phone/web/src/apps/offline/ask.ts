/** The requests that wicket itself makes to an app's host. */

import type { ResponseHead } from "../../generated/protocol";
import { type Bytes, concat, Violation } from "../../protocol/bytes";
import { encodeHead, encodePart, readHead } from "../../protocol/stream-frames";
import type { Stream } from "../../protocol/yamux-stream";
import type { Link } from "../link";
import { partsOf } from "../parts";
import { BODY_PIECE, StreamError } from "../port-stream";
import type { Tunnel } from "../tunnel";

export interface Question {
  target: string;
  headers?: [string, string][];
  /** Makes it a POST. */
  body?: Bytes;
}

export interface Answer extends ResponseHead {
  link: Link;
  body: AsyncIterable<Bytes>;
}

/** The stream ends when `use` does. */
export function ask<T>(
  tunnel: Tunnel,
  { target, headers = [], body }: Question,
  signal: AbortSignal,
  use: (answer: Answer) => Promise<T>,
): Promise<T> {
  return tunnel.withStream(signal, async (stream, link) => {
    const method = body ? "POST" : "GET";
    const head = encodeHead({ kind: "http", method, target, headers, length: body?.length ?? 0 });
    if (!head) throw new StreamError("too_large");
    await stream.write(head);
    // A host may answer before it has read everything.
    if (body) upload(stream, body).catch(() => {});
    return use({ ...(await readHead(stream)), link, body: piecesOf(stream) });
  });
}

/** Fails unless the status is 200, and the body has at most `most` bytes once it is unpacked. */
export async function readBody({ status, headers, body }: Answer, most: number): Promise<Bytes> {
  requireOk(status);
  const isPacked = headers.some(([name, value]) => name === "content-encoding" && value === "gzip");
  if (!isPacked) return gather(body, most);
  const packed = await gather(body, most + GZIP_GROWTH + most / 100);
  return gather(unpack(packed), most);
}

async function gather(body: AsyncIterable<Bytes>, most: number): Promise<Bytes> {
  const pieces: Bytes[] = [];
  let length = 0;
  for await (const piece of body) {
    length += piece.length;
    if (length > most) throw new Violation("Malformed");
    if (piece.length > 0) pieces.push(piece);
  }
  return concat(...pieces);
}

/** In small steps, since a browser unpacks all that it is given before a limit can apply. */
async function* unpack(packed: Bytes): AsyncGenerator<Bytes> {
  let at = 0;
  const steps = new ReadableStream<BufferSource>({
    pull(controller) {
      if (at >= packed.length) return controller.close();
      controller.enqueue(packed.subarray(at, at + UNPACK_STEP));
      at += UNPACK_STEP;
    },
  });
  const reader = steps.pipeThrough(new DecompressionStream("gzip")).getReader();
  for (let part = await reader.read(); !part.done; part = await reader.read()) yield part.value;
}

/** The data of each event, which the host puts on one line. */
export async function* readEvents({ status, body }: Answer, most: number): AsyncGenerator<string> {
  requireOk(status);
  const decoder = new TextDecoder();
  let unfinished = "";
  for await (const piece of body) {
    const lines = (unfinished + decoder.decode(piece, { stream: true })).split("\n");
    unfinished = lines.pop() ?? "";
    if (unfinished.length > most) throw new Violation("Malformed");
    for (const line of lines) if (line.startsWith(DATA)) yield line.slice(DATA.length);
  }
}

/** The host was reached, and did not give what was asked for. */
export class Declined extends Error {}

function requireOk(status: number): void {
  if (status !== 200) throw new Declined(String(status));
}

async function upload(stream: Stream, body: Bytes): Promise<void> {
  for (let sent = 0; sent < body.length; sent += BODY_PIECE) {
    await stream.write(encodePart({ kind: "piece", bytes: body.subarray(sent, sent + BODY_PIECE) }));
  }
  await stream.write(encodePart({ kind: "end", bytes: new Uint8Array() }));
}

async function* piecesOf(stream: Stream): AsyncGenerator<Bytes> {
  for await (const { kind, bytes } of partsOf(stream)) if (kind !== "end") yield bytes;
}

const DATA = "data: ";
/** gzip makes a file that does not shrink longer by less than this and a hundredth. */
const GZIP_GROWTH = 1024;
/** It unpacks to 16 MB at most. */
const UNPACK_STEP = 16 * 1024;
