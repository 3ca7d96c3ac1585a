/** wicket's copy of an app's `localStorage`. */

import * as v from "valibot";
import { type Owner, readAssignments } from "./assignments";
import { storageCopies } from "./kept";
import { type StorageItems, storageItems } from "./page-messages";
import { POOL_LOCK } from "./pool";
import { singleRequest } from "./single-request";

export async function readCopy({ host, app }: Owner): Promise<StorageItems> {
  const copy: unknown = await singleRequest(storageCopies, "copies", "readonly", (store) => store.get([host, app]));
  const parsed = v.safeParse(storageItems, copy);
  return parsed.success ? parsed.output : [];
}

/** Gives a function that replaces the copy. However often it is called, one write runs and one waits. */
export function copyWriter({ host, app }: Owner): (items: StorageItems) => void {
  let waiting: StorageItems | undefined;

  async function write(): Promise<void> {
    const items = waiting;
    waiting = undefined;
    // An app that was just unshared has lost its origin, and its last write must not undo the wipe.
    const hasOrigin = (await readAssignments()).some(({ owner }) => owner?.host === host && owner.app === app);
    if (hasOrigin) await singleRequest(storageCopies, "copies", "readwrite", (store) => store.put(items, [host, app]));
  }

  return (items) => {
    if (!waiting) navigator.locks.request(POOL_LOCK, write).catch(console.error);
    waiting = items;
  };
}
