/** JSON messages on a channel, each after its length in four bytes. */

import {
  type FromDevice,
  LABEL,
  MAX_HOST_MESSAGE,
  MAX_PLAINTEXT,
  type OpenApp,
  type PairFromDevice,
  type ToRun,
} from "../generated/protocol";
import { concat, digest, readUint32, toBase64Url, uint32, utf8, Violation } from "./bytes";

/** The message, in pieces that each fit one Noise message. */
export function encodeMessage(message: FromDevice | PairFromDevice | OpenApp | ToRun): Uint8Array[] {
  const json = utf8(JSON.stringify(message, wellFormed));
  const bytes = concat(uint32(json.length), json);
  const count = Math.ceil(bytes.length / MAX_PLAINTEXT);
  return Array.from({ length: count }, (_, index) =>
    bytes.subarray(index * MAX_PLAINTEXT, (index + 1) * MAX_PLAINTEXT),
  );
}

/** Puts messages back together, wherever the stream was split. */
export class MessageReader {
  #unread: Uint8Array = new Uint8Array();

  push(bytes: Uint8Array): void {
    this.#unread = concat(this.#unread, bytes);
  }

  /** The next message's JSON, once all of it is here. */
  next(): string | undefined {
    if (this.#unread.length < 4) return undefined;
    const end = 4 + readUint32(this.#unread, 0);
    if (end > 4 + MAX_HOST_MESSAGE) throw new Violation("Malformed");
    if (this.#unread.length < end) return undefined;
    const json = new TextDecoder().decode(this.#unread.subarray(4, end));
    this.#unread = this.#unread.subarray(end);
    return json;
  }

  /** Takes what followed the last message. */
  rest(): Uint8Array {
    const rest = this.#unread;
    this.#unread = new Uint8Array();
    return rest;
  }
}

/** What an answer names, so that it counts only for the text that was shown. */
export function promptDigest(text: string): string {
  return toBase64Url(digest(LABEL.prompt, utf8(text)));
}

/** Half of an emoji is valid in a JavaScript string, but a host would refuse the whole message. */
export function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\uFFFD") : value;
}
