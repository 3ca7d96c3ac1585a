import { WIPE_PATH } from "../../src/apps/origins";

/**
 * In a frame of another origin WebKit may list no databases, and only a response's header can remove them there.
 * A witness shows whether the wipe worked.
 */
export async function wipeDatabases(): Promise<void> {
  await openWitness();
  const names = (await indexedDB.databases?.())?.map(({ name = "" }) => name) ?? [];
  for (const name of names) await remove(name);
  await fetch(WIPE_PATH, { cache: "no-store" });
  if (await openWitness()) throw new Error("The databases are still there.");
  await remove(WITNESS);
}

/** Whether it was there already. */
function openWitness(): Promise<boolean> {
  return new Promise((resolve, reject) => {
    let existed = true;
    const opening = indexedDB.open(WITNESS);
    opening.onupgradeneeded = () => {
      existed = false;
    };
    opening.onsuccess = () => {
      opening.result.close();
      resolve(existed);
    };
    opening.onerror = reject;
  });
}

/** A database that someone holds open blocks this, and wicket then gives up waiting. */
function remove(name: string): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const deleting = indexedDB.deleteDatabase(name);
    deleting.onsuccess = resolve;
    deleting.onerror = reject;
  });
}

const WITNESS = "wicket-witness";
