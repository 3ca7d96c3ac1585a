/** What a channel looks like on an iroh connection. */

import { concat, utf8, Violation } from "./bytes";
import type { Target } from "./frames";

/** Stands where a ticket's derivation has a relay's origin. */
export const TICKET_ORIGIN = "iroh";

/** The second is never chosen. It shows the host the ticket or the nameplate in the first packet. */
export function alpns(target: Target): Uint8Array[] {
  return [utf8(ALPN), "nameplate" in target ? utf8(`n${target.nameplate}`) : concat(utf8("t"), target.ticket)];
}

/** The message after its length in two bytes. */
export function delimit(message: Uint8Array): Uint8Array {
  if (message.length > MAX_MESSAGE) throw new Violation("Malformed");
  return concat(Uint8Array.of(message.length >> 8, message.length), message);
}

/** Puts messages back together, wherever the stream was split. */
export class Splitter {
  /** A length or a message, in turns. */
  #part = new Uint8Array(2);
  #isLength = true;
  #filled = 0;

  /** The messages that these bytes complete. */
  push(bytes: Uint8Array): Uint8Array[] {
    const messages: Uint8Array[] = [];
    for (let taken = 0; ; ) {
      const piece = bytes.subarray(taken, taken + this.#part.length - this.#filled);
      this.#part.set(piece, this.#filled);
      this.#filled += piece.length;
      taken += piece.length;
      if (this.#filled < this.#part.length) return messages;
      if (!this.#isLength) messages.push(this.#part);
      this.#part = new Uint8Array(this.#isLength ? new DataView(this.#part.buffer).getUint16(0) : 2);
      this.#isLength = !this.#isLength;
      this.#filled = 0;
    }
  }
}

const ALPN = "wicket/1";
const MAX_MESSAGE = 0xffff;
