/** Bytes, and the encodings that the protocol uses. */

import { sha256 } from "@noble/hashes/sha2.js";
import { concatBytes } from "@noble/hashes/utils.js";

export type Bytes = Uint8Array<ArrayBuffer>;

/** Gives that many random bytes. Protocol code is handed one, so that vectors can replay it. */
export type Random = (length: number) => Uint8Array;

/** Something a peer sent that cannot be accepted. The connection that brought it ends. */
export class Violation extends Error {
  constructor(readonly kind: "Malformed" | "Decryption" | "Signature" | "WeakKey" | "ForeignCard") {
    super(kind);
  }
}

export function concat(...parts: Uint8Array[]): Bytes {
  return concatBytes(...parts) as Bytes;
}

export function utf8(text: string): Bytes {
  return new TextEncoder().encode(text);
}

export function uint32(value: number): Bytes {
  const bytes = new Uint8Array(4);
  new DataView(bytes.buffer).setUint32(0, value);
  return bytes;
}

export function readUint32(bytes: Uint8Array, offset: number): number {
  if (bytes.length < offset + 4) throw new Violation("Malformed");
  return new DataView(bytes.buffer, bytes.byteOffset).getUint32(offset);
}

export function toBase64Url(bytes: Uint8Array): string {
  return btoa(String.fromCharCode(...bytes))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
}

export function fromBase64Url(text: string): Bytes {
  return Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) => letter.charCodeAt(0));
}

/** The label and the fields, each after its length in eight bytes. */
export function transcript(label: string, ...fields: Uint8Array[]): Bytes {
  return concat(...[utf8(label), ...fields].flatMap((field) => [uint32(0), uint32(field.length), field]));
}

export function digest(label: string, ...fields: Uint8Array[]): Uint8Array {
  return sha256(transcript(label, ...fields));
}
