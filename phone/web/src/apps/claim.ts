/** Gives an app an origin of the pool, under the locks that `pool.ts` describes. */

import { stopPreparing } from "./ahead/prepare-origins";
import { type Assignment, keepAssignment, type Owner, rank, readAssignments } from "./assignments";
import { Failure, wipeOrigin } from "./boot-frame";
import { disown, isFree, lockOf, POOL_LOCK } from "./pool";

/**
 * One of `candidates` that holds nothing but this owner's data, and stays theirs until `closing`. Another app loses its
 * origin only once `opening` has resolved, so that none does for an app that cannot be opened.
 */
export async function claimOrigin(
  owner: Owner,
  candidates: string[],
  opening: Promise<unknown>,
  closing: AbortSignal,
): Promise<string> {
  await stopPreparing();
  const origin = await claim(owner, candidates, false, closing).catch((error: unknown) => {
    if (!(error instanceof PoolIsFull)) throw error;
  });
  // Outside the pool's lock, which other apps need meanwhile.
  return origin ?? opening.then(() => claim(owner, candidates, true, closing));
}

class PoolIsFull extends Error {}

function claim(owner: Owner, candidates: string[], mayEvict: boolean, closing: AbortSignal): Promise<string> {
  return navigator.locks.request(POOL_LOCK, { signal: closing }, async () => {
    const records = await readAssignments();
    const own = records.filter((record) => record.owner?.host === owner.host && record.owner.app === owner.app);
    const kept = own.find(({ origin }) => candidates.includes(origin));
    // An app that has gained or lost its outside hosts moves to the other kind of origin.
    for (const record of own) if (record !== kept) await disown(record);
    const origin = kept?.origin ?? (await vacate(rank(candidates, records), mayEvict));
    await keepAssignment({ origin, owner, usedAt: Date.now() });
    await hold(origin, closing);
    return origin;
  });
}

/** The first of these that is free, once it has been wiped. */
async function vacate(ranked: Assignment[], mayEvict: boolean): Promise<string> {
  let failure: unknown = new Failure("no_origin");
  let tries = MAX_WIPES;
  for (const record of ranked) {
    if (tries === 0 || !(await isFree(record.origin))) continue;
    if (record.isWiped && !record.owner) return record.origin;
    if (record.owner && !mayEvict) throw new PoolIsFull();
    await disown(record);
    try {
      await wipeOrigin(record.origin);
      return record.origin;
    } catch (error) {
      failure = error;
      tries--;
    }
  }
  throw failure;
}

function hold(origin: string, closing: AbortSignal): Promise<void> {
  return new Promise((held, failed) => {
    const untilClosed = async (): Promise<void> => {
      held();
      if (!closing.aborted) await new Promise((closed) => closing.addEventListener("abort", closed));
    };
    navigator.locks.request(lockOf(origin), { mode: "shared" }, untilClosed).catch(failed);
  });
}

/** One broken origin must not keep an app from opening, and an outage must not cost every app its origin. */
const MAX_WIPES = 2;
