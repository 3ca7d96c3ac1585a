/** Which app each origin of the pool holds. They have a database of their own, apart from the keys. */

import * as v from "valibot";

const assignment = v.object({
  origin: v.string(),
  /** Left out while the origin may hold data that is nobody's. */
  owner: v.optional(v.object({ host: v.string(), app: v.string() })),
  usedAt: v.number(),
});
export type Assignment = v.InferOutput<typeof assignment>;
export type Owner = NonNullable<Assignment["owner"]>;

/** A lost record is harmless: an origin without one is wiped before use. */
export async function readAssignments(): Promise<Assignment[]> {
  const records = await run<unknown[]>("readonly", (store) => store.getAll());
  return records.filter((record) => v.is(assignment, record));
}

export async function keepAssignment(record: Assignment): Promise<void> {
  await run("readwrite", (store) => store.put(record));
}

/** Resolves once the transaction is on the disk. */
function run<T>(mode: IDBTransactionMode, request: (store: IDBObjectStore) => IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("wicket-apps", FORMAT);
    opening.onupgradeneeded = () => opening.result.createObjectStore("origins", { keyPath: "origin" });
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("origins", mode, { durability: "strict" });
      const made = request(transaction.objectStore("origins"));
      transaction.oncomplete = () => resolve(made.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close();
    };
  });
}

const FORMAT = 1;
