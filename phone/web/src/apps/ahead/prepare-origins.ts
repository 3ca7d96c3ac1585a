/**
 * Does the round trips that opening an app needs on its origin, while the person is still choosing one. An origin is
 * held exclusively meanwhile, so no tab runs an app there.
 */

import { keepAssignment, type Owner, rank, readAssignments } from "../assignments";
import { checkOrigin, wipeOrigin } from "../boot-frame";
import { lockOf, POOL_LOCK } from "../pool";

export interface Wanted {
  owner: Owner;
  /** The origins that it may be given. */
  candidates: string[];
}

/** It never fails: whatever it has not done is done when an app is opened. */
export function prepareOrigins(apps: Wanted[], signal: AbortSignal): void {
  const { signal: stopped } = stop;
  const ending = new AbortController();
  const end = (): void => ending.abort();
  for (const cause of [signal, stopped]) cause.addEventListener("abort", end, { signal: ending.signal });
  setTimeout(end, PREPARE_TIMEOUT_MS);
  running = running.then(() => prepareAll(apps, ending.signal)).catch(() => {});
}

/** Resolves once this tab holds no origin for that. */
export function stopPreparing(): Promise<void> {
  stop.abort();
  stop = new AbortController();
  return running;
}

/** Whether the origin's server has lately sent the policy, and its worker is that server's version. */
export function isChecked(origin: string): boolean {
  const at = checkedAt.get(origin);
  return at !== undefined && Math.abs(Date.now() - at) < CHECK_LIFETIME_MS;
}

async function prepareAll(apps: Wanted[], signal: AbortSignal): Promise<void> {
  // Under the pool's lock, so that no origin changes hands between reading its record and holding it.
  const jobs = await navigator.locks.request(POOL_LOCK, { signal }, async () => {
    const started: Promise<unknown>[] = [];
    for (const { origin, needsWipe } of await choose(apps)) {
      await new Promise((held) => {
        const job = navigator.locks.request(lockOf(origin), { ifAvailable: true }, (lock) => {
          held(undefined);
          return lock && prepare(origin, needsWipe, signal);
        });
        started.push(job.catch(held));
      });
    }
    return started;
  });
  await Promise.all(jobs);
}

/** The origins of the apps that were used last, and a spare one for apps that have none. No app loses its own. */
async function choose(apps: Wanted[]): Promise<{ origin: string; needsWipe: boolean }[]> {
  const records = await readAssignments();
  const recordOf = ({ owner }: Wanted) =>
    records.find((record) => record.owner?.host === owner.host && record.owner.app === owner.app);
  const owned = apps.flatMap((app) => recordOf(app) ?? []).sort((one, other) => other.usedAt - one.usedAt);
  const newcomer = apps.find((app) => !recordOf(app));
  const spare = rank(newcomer?.candidates ?? [], records).filter(({ owner }) => !owner);
  return [...owned.slice(0, MAX_PREPARED), ...spare.slice(0, 1)]
    .map(({ origin, owner, isWiped }) => ({ origin, needsWipe: !owner && !isWiped }))
    .filter(({ origin, needsWipe }) => needsWipe || !isChecked(origin));
}

async function prepare(origin: string, needsWipe: boolean, signal: AbortSignal): Promise<void> {
  checkedAt.delete(origin);
  if (needsWipe) {
    await wipeOrigin(origin, signal);
    await keepAssignment({ origin, usedAt: Date.now(), isWiped: true });
  }
  await checkOrigin(origin, signal);
  checkedAt.set(origin, Date.now());
}

let stop = new AbortController();
let running: Promise<void> = Promise.resolve();
const checkedAt = new Map<string, number>();

/** Each costs the phone a process for a moment. */
const MAX_PREPARED = 3;
/** Another tab that opens one of these apps waits this long at most. A wipe there waits five seconds. */
const PREPARE_TIMEOUT_MS = 4500;
/** No longer than people often keep an app open, during which its origin is not checked again either. */
const CHECK_LIFETIME_MS = 10 * 60_000;
