/** One app's copy, for as long as the app stays shared. Work that outlasts a wipe cannot bring anything back. */

import type { ListedApp } from "../../generated/protocol";
import type { Bytes } from "../../protocol/bytes";
import { StreamError } from "../port-stream";
import { type Copy, emptied, hasExpired } from "./copy";
import { type CopyKey, database, deletePieces } from "./database";
import { copies, copyOf, editCopy } from "./store";

/** Files are stored in pieces of this size, so that no request holds a whole file in memory. */
export const FILE_PIECE = 256 * 1024;

export type PieceKey = [version: string, path: string, index: number];

export class CopyHandle {
  #nextReads?: { keys: PieceKey[]; pieces: Promise<(Bytes | undefined)[]> };

  /** Starts an empty copy if there is none. */
  static async open(host: string, { id, title }: ListedApp): Promise<CopyHandle> {
    const key: CopyKey = [host, id];
    const opened = await editCopy(key, (stored) => {
      const copy = stored ?? { host, app: id, title, lastNumber: 0, changes: [], losses: [] };
      const usable = copy.data && hasExpired(copy.data, Date.now()) ? emptied(copy) : copy;
      return copy.queue && copy.title === title
        ? usable
        : { ...usable, title, queue: copy.queue ?? crypto.randomUUID() };
    });
    return new CopyHandle(key, opened?.queue ?? "");
  }

  constructor(
    readonly key: CopyKey,
    readonly queue: string,
  ) {}

  /** Nothing once it has been wiped. */
  get current(): Copy | undefined {
    const copy = copyOf(this.key);
    return copy?.queue === this.queue ? copy : undefined;
  }

  /** Fails once it has been wiped. */
  async edit(edit: (copy: Copy) => Copy): Promise<Copy> {
    const after = await editCopy(this.key, (copy) => (copy?.queue === this.queue ? edit(copy) : copy));
    if (after?.queue !== this.queue) throw new StreamError("gone");
    return after;
  }

  /** Resolves to the copy as soon as it passes the test. Fails if it is wiped first, or `signal` aborts. */
  async until(test: (copy: Copy) => boolean, signal: AbortSignal): Promise<Copy> {
    for (;;) {
      const copy = this.current;
      if (!copy) throw new StreamError("gone");
      if (test(copy)) return copy;
      signal.throwIfAborted();
      await this.#change(copy, signal);
    }
  }

  /** Transactions run in turn, so all the reads that are asked for during one share the next. */
  async readPiece(piece: PieceKey): Promise<Bytes | undefined> {
    if (!this.#nextReads) {
      const keys: PieceKey[] = [];
      const pieces = database.run("readonly", (store) => {
        if (this.#nextReads?.keys === keys) this.#nextReads = undefined;
        return Promise.all(keys.map((key) => store("pieces").get([...this.key, ...key])));
      });
      this.#nextReads = { keys, pieces };
    }
    const reads = this.#nextReads;
    const count = reads.keys.push(piece);
    try {
      return (await reads.pieces)[count - 1];
    } finally {
      // The transaction may have failed before it began.
      if (this.#nextReads === reads) this.#nextReads = undefined;
    }
  }

  async writePiece(piece: PieceKey, bytes: Bytes): Promise<void> {
    const isWritten = await database.run("readwrite", async (store) => {
      const copy: Copy | undefined = await store("copies").get(this.key);
      if (copy?.queue !== this.queue || !copy.data) return false;
      await store("pieces").put(bytes, [...this.key, ...piece]);
      return true;
    });
    if (!isWritten) throw new StreamError("gone");
  }

  /** Deletes the pieces of every version but the copy's own. */
  async sweepPieces(): Promise<void> {
    await database.run("readwrite", async (store) => {
      const copy: Copy | undefined = await store("copies").get(this.key);
      const keys = await store("pieces").getAllKeys(IDBKeyRange.bound(this.key, [...this.key, []]));
      const versions = new Set((keys as string[][]).map(([, , version = ""]) => version));
      for (const version of versions) {
        if (version !== copy?.files?.version) await deletePieces(store("pieces"), [...this.key, version]);
      }
    });
  }

  #change(from: Copy, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const finish = (): void => {
        unsubscribe();
        signal.removeEventListener("abort", finish);
        resolve();
      };
      const unsubscribe = copies.subscribe(() => this.current !== from && finish());
      signal.addEventListener("abort", finish);
    });
  }
}
