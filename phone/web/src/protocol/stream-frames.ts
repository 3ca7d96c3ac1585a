/** What a stream of an app channel carries: a head, then the parts of a body or a WebSocket's messages. */

import * as v from "valibot";
import { MAX_HEAD, MAX_PIECE, type RequestHead, type ResponseHead } from "../generated/protocol";
import { type Bytes, concat, readUint32, uint32, utf8, Violation } from "./bytes";
import { wellFormed } from "./messages";
import { parseJson, type Schema } from "./schemas";
import type { Stream } from "./yamux-stream";

/** A text is UTF-8. An end is empty, or a WebSocket's close code and reason. */
export interface Part {
  kind: "piece" | "text" | "end";
  bytes: Bytes;
}

type Source = Pick<Stream, "read">;

/** None if it is too large for a host. */
export function encodeHead(head: RequestHead): Bytes | undefined {
  const json = utf8(JSON.stringify(head, wellFormed));
  return json.length <= MAX_HEAD ? encode(HEAD, json) : undefined;
}

export function encodePart({ kind, bytes }: Part): Bytes {
  return encode(PARTS[kind], bytes);
}

export async function readHead(stream: Source): Promise<ResponseHead> {
  const { code, bytes } = await read(stream, MAX_HEAD);
  if (code !== HEAD) throw new Violation("Malformed");
  return parseJson(responseHead, new TextDecoder().decode(bytes));
}

export async function readPart(stream: Source): Promise<Part> {
  const { code, bytes } = await read(stream, MAX_PIECE);
  const kind = (["piece", "text", "end"] as const).find((name) => PARTS[name] === code);
  if (!kind) throw new Violation("Malformed");
  return { kind, bytes };
}

function encode(code: number, payload: Uint8Array): Bytes {
  return concat(Uint8Array.of(code), uint32(payload.length), payload);
}

async function read(stream: Source, most: number): Promise<{ code?: number; bytes: Bytes }> {
  const start = await stream.read(5);
  const length = readUint32(start, 1);
  if (length > most) throw new Violation("Malformed");
  return { code: start[0], bytes: await stream.read(length) };
}

const HEAD = 1;
const PARTS = { piece: 2, end: 3, text: 4 };

const responseHead: Schema<ResponseHead> = v.object({
  status: v.pipe(v.number(), v.integer()),
  headers: v.array(v.tuple([v.string(), v.string()])),
  cookies: v.array(v.object({ name: v.string(), value: v.string(), path: v.string() })),
});
