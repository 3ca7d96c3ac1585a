/** One yamux stream. Its window goes back to the host only as its bytes are read. */

import { ByteQueue } from "./byte-queue";
import { type Bytes, Violation } from "./bytes";
import { Condition } from "./condition";

/** Each direction's window at the start, which yamux fixes. The receiving one never grows. */
export const STREAM_WINDOW = 256 * 1024;
/** Small enough that streams take turns, and that a frame fits one Noise message. */
export const MAX_DATA = 32 * 1024;

/** One side has ended the stream, while the channel may be fine. */
export class StreamEnded extends Error {}

export interface Wire {
  data(bytes: Uint8Array): void;
  window(amount: number): void;
  reset(): void;
}

export class Stream {
  readonly #unread = new ByteQueue();
  readonly #state = new Condition();
  #maySend = STREAM_WINDOW;
  #mayReceive = STREAM_WINDOW;
  #read = 0;
  #ended?: Error;

  constructor(private readonly wire: Wire) {}

  /** Exactly `length` bytes, which may be more than a window. One read at a time. */
  async read(length: number): Promise<Bytes> {
    const gathered = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      while (this.#unread.length === 0) await this.#change();
      const taken = this.#unread.shift(length - filled);
      gathered.set(taken, filled);
      filled += taken.length;
      this.#returnWindow(taken.length);
    }
    return gathered;
  }

  /** Resolves once the host's window has taken all of it. One write at a time. */
  async write(bytes: Uint8Array): Promise<void> {
    for (let sent = 0; sent < bytes.length; ) {
      while (this.#maySend === 0 || this.#ended) await this.#change();
      const piece = bytes.subarray(sent, sent + Math.min(this.#maySend, MAX_DATA));
      this.#maySend -= piece.length;
      sent += piece.length;
      this.wire.data(piece);
    }
  }

  /** Every stream ends this way, finished or not. */
  reset(): void {
    this.onEnd(new StreamEnded());
    this.wire.reset();
  }

  onData(bytes: Uint8Array): void {
    if (bytes.length > this.#mayReceive) throw new Violation("Malformed");
    this.#mayReceive -= bytes.length;
    // A small view would keep a large buffer alive, and the window would no longer bound the memory.
    const isSmall = bytes.length < bytes.buffer.byteLength / 8;
    if (!this.#ended) this.#unread.push(isSmall ? bytes.slice() : bytes);
    this.#state.notify();
  }

  onWindow(amount: number): void {
    this.#maySend += amount;
    this.#state.notify();
  }

  onEnd(error: Error): void {
    this.#ended ??= error;
    this.#state.notify();
  }

  #change(): Promise<void> {
    if (this.#ended) throw this.#ended;
    return this.#state.changed();
  }

  #returnWindow(amount: number): void {
    this.#read += amount;
    if (this.#read < STREAM_WINDOW / 2 || this.#ended) return;
    this.#mayReceive += this.#read;
    this.wire.window(this.#read);
    this.#read = 0;
  }
}
