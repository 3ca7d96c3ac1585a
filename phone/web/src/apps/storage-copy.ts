/** wicket's copy of an app's `localStorage`. */

import * as v from "valibot";
import { hasOrigin, type Owner } from "./assignments";
import { storageCopies } from "./kept";
import { type StorageItems, storageItems } from "./page-messages";
import { POOL_LOCK } from "./pool";

export async function readCopy({ host, app }: Owner): Promise<StorageItems> {
  const copy: unknown = await storageCopies.run("readonly", (store) => store("copies").get([host, app]));
  const parsed = v.safeParse(storageItems, copy);
  return parsed.success ? parsed.output : [];
}

/** Gives a function that replaces the copy. However often it is called, one write runs and one waits. */
export function copyWriter({ host, app }: Owner): (items: StorageItems) => void {
  let waiting: StorageItems | undefined;

  async function write(): Promise<void> {
    const items = waiting;
    waiting = undefined;
    if (!(await hasOrigin({ host, app }))) return;
    await storageCopies.run("readwrite", (store) => {
      const stored = store("copies").put(items, [host, app]);
      // Committed at once, so that the write is kept even if the page is left now.
      store("copies").transaction.commit();
      return stored;
    });
  }

  return (items) => {
    if (!waiting) navigator.locks.request(POOL_LOCK, write).catch(console.error);
    waiting = items;
  };
}
