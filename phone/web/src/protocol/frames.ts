/** The relay's frames that a phone sends and receives. Its connection has one channel, numbered 0. */

import { type Bytes, concat, readUint32, uint32, utf8, Violation } from "./bytes";

export type Target = { host: Uint8Array; ticket: Uint8Array } | { nameplate: string };

/** Nothing here is authenticated, so none of it makes the app forget anything. */
export type RelayRefusal =
  { why: "version" | "busy" | "no_such_code" | "no_slot" | "other" } | { why: "offline"; seconds?: number };

export type Frame =
  | { kind: "data"; bytes: Uint8Array }
  | { kind: "credit"; amount: number }
  | { kind: "refused"; refusal: RelayRefusal }
  | { kind: "close" | "ping" | "pong" | "posted" };

/** The credit with which each direction starts. */
export const WINDOW = 256 * 1024;

export function cost(bytes: Uint8Array): number {
  return bytes.length + 64;
}

export function dialFrame(target: Target, first: Uint8Array): Bytes {
  return "nameplate" in target
    ? concat(Uint8Array.of(DIAL_NAMEPLATE, VERSION), utf8(target.nameplate), first)
    : concat(Uint8Array.of(DIAL_HOST, VERSION), target.host, target.ticket, first);
}

export function postFrame(host: Uint8Array, ticket: Uint8Array, letter: Uint8Array): Bytes {
  return concat(Uint8Array.of(POST, VERSION), host, ticket, letter);
}

export function dataFrame(bytes: Uint8Array): Bytes {
  return concat(Uint8Array.of(DATA), uint32(0), bytes);
}

export function creditFrame(amount: number): Bytes {
  return concat(Uint8Array.of(CREDIT), uint32(0), uint32(amount));
}

export function pongFrame(): Bytes {
  return Uint8Array.of(PONG);
}

export function decodeFrame(bytes: Uint8Array): Frame {
  const [kind, reason] = bytes;
  const { length } = bytes;
  if (kind === DATA && length >= 5 && length <= MAX_FRAME) return { kind: "data", bytes: bytes.subarray(5) };
  if (kind === CREDIT && length === 9) return { kind: "credit", amount: readUint32(bytes, 5) };
  if (kind === CLOSE && length === 5) return { kind: "close" };
  if (kind === PING && length === 1) return { kind: "ping" };
  if (kind === PONG && length === 1) return { kind: "pong" };
  if (kind === POSTED && length === 1) return { kind: "posted" };
  if (kind !== REFUSED || reason === undefined) throw new Violation("Malformed");
  if (reason !== OFFLINE) return { kind: "refused", refusal: { why: REFUSALS[reason] ?? "other" } };
  return { kind: "refused", refusal: { why: "offline", seconds: length > 2 ? readUint32(bytes, 2) : undefined } };
}

const VERSION = 1;
const MAX_FRAME = 65_540;
const [DIAL_HOST, DIAL_NAMEPLATE, DATA, CREDIT, CLOSE, REFUSED, PING, PONG] = [8, 9, 11, 12, 13, 14, 15, 16];
const [POST, POSTED] = [17, 18];
const REFUSALS: Record<number, Exclude<RelayRefusal["why"], "offline">> = {
  1: "version",
  2: "busy",
  8: "no_such_code",
  10: "no_slot",
};
const OFFLINE = 9;
