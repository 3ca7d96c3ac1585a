/** Where the phone keeps its copies of folder apps. This much is in the first load, so that a wipe needs no download. */

import { Database, type Store } from "../../client/database";
import { attempt } from "../../client/persistence";

/** A host's id and an app's. The key of a piece of a file starts with the same two. */
export type CopyKey = [host: string, app: string];

const database = new Database("wicket-copies", 1, { copies: {}, pieces: {} });

/**
 * Runs one transaction, and aborts it if the page is left first. WebKit would keep it open for a page that may come
 * back, and no later page could use the database. A page that does come back tries it again.
 */
export const transact: typeof database.run = (mode, work) =>
  database.run(mode, (store) => {
    const { transaction } = store("copies");
    // One that has begun to commit refuses this, and ends without the page.
    const abort = (): void => attempt(() => transaction.abort());
    const forget = (): void => removeEventListener("pagehide", abort);
    addEventListener("pagehide", abort);
    transaction.done.then(forget, forget);
    return work(store);
  });

/** Wipes the copies, and the unsent changes, of each host for which `keep` is false. */
export function wipeCopies(keep: (host: string) => boolean): void {
  const wiping = transact("readwrite", async (store) => {
    for (const key of (await store("copies").getAllKeys()) as CopyKey[]) {
      if (!keep(key[0])) await Promise.all([store("copies").delete(key), deletePieces(store("pieces"), key)]);
    }
  });
  wiping.catch(console.error);
}

/** Deletes the pieces whose keys start with `prefix`. An array sorts after every text and number. */
export function deletePieces(pieces: Store<"readwrite">, prefix: string[]): Promise<void> {
  return pieces.delete(IDBKeyRange.bound(prefix, [...prefix, []]));
}
