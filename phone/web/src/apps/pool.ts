/**
 * Locks and wipes the pool's origins. Every tab that shows an app shares a lock on its origin. An origin changes hands only
 * under the pool's lock, while nobody holds its own, and after it has been wiped.
 */

import { type Assignment, keepAssignment, readAssignments } from "./assignments";
import { wipeOrigin } from "./boot-frame";
import { wipeKept } from "./kept";
import { appsAreSetUp, POOL } from "./origins";

/** Wipes all that is stored for each app for which `keep` is false. An origin that fails is wiped before its next use. */
export async function forgetApps(keep: (host: string, app: string) => boolean): Promise<void> {
  if (!appsAreSetUp() || !navigator.locks) return;
  const stale = await navigator.locks.request(POOL_LOCK, async () => {
    const records = (await readAssignments()).filter(({ owner }) => owner && !keep(owner.host, owner.app));
    for (const record of records) await disown(record);
    await wipeKept(keep).catch(console.error);
    return records.map(({ origin }) => origin).filter((origin) => POOL.includes(origin));
  });
  for (const origin of stale) await wipeStale(origin).catch(() => {});
}

/** Whether an app's id is that of a run's dev server or of a preview, which no list of apps names. */
export function isDevServer(app: string): boolean {
  return app.startsWith("run/") || app.startsWith("proposal/");
}

async function wipeStale(origin: string): Promise<void> {
  // The app's frame may be just closing, here or in another tab.
  await navigator.locks.request(lockOf(origin), { signal: AbortSignal.timeout(CLOSE_TIMEOUT_MS) }, () => {});
  await navigator.locks.request(POOL_LOCK, async () => {
    const record = (await readAssignments()).find((record) => record.origin === origin);
    if (!record?.owner && (await isFree(origin))) await wipeOrigin(origin);
  });
}

/** Frees an origin, to be reused last: it may be unreachable, or the previous app's worker may still be running. */
export function disown({ origin }: Assignment): Promise<void> {
  return keepAssignment({ origin, usedAt: Date.now() });
}

export function isFree(origin: string): Promise<boolean> {
  return navigator.locks.request(lockOf(origin), { ifAvailable: true }, (lock) => lock !== null);
}

export function lockOf(origin: string): string {
  return `${POOL_LOCK} ${origin}`;
}

export const POOL_LOCK = "wicket-apps";
const CLOSE_TIMEOUT_MS = 5000;
