/** Bytes that arrive in pieces of one size and leave in pieces of another. */
export class ByteQueue {
  readonly #pieces: Uint8Array[] = [];
  #length = 0;

  get length(): number {
    return this.#length;
  }

  push(bytes: Uint8Array): void {
    if (bytes.length > 0) this.#pieces.push(bytes);
    this.#length += bytes.length;
  }

  /** Up to `most` bytes, as a copy that keeps no larger buffer alive. */
  take(most: number): Uint8Array<ArrayBuffer> {
    const taken = new Uint8Array(Math.min(most, this.#length));
    for (let filled = 0; filled < taken.length; ) {
      const used = this.shift(taken.length - filled);
      taken.set(used, filled);
      filled += used.length;
    }
    return taken;
  }

  /** Up to `most` bytes of the first piece, without a copy. */
  shift(most: number): Uint8Array {
    const piece = this.#pieces.shift() ?? new Uint8Array();
    const used = piece.subarray(0, most);
    if (used.length < piece.length) this.#pieces.unshift(piece.subarray(used.length));
    this.#length -= used.length;
    return used;
  }
}
