/** Which app each origin of the pool holds. They have a database of their own, apart from the keys. */

import * as v from "valibot";
import { Database } from "../client/database";

const assignment = v.object({
  origin: v.string(),
  /** Left out while the origin may hold data that is nobody's. */
  owner: v.optional(v.object({ host: v.string(), app: v.string() })),
  usedAt: v.number(),
  /** Set if it has no owner, and no app has run there since it was wiped. */
  isWiped: v.optional(v.boolean()),
});
export type Assignment = v.InferOutput<typeof assignment>;
export type Owner = NonNullable<Assignment["owner"]>;

/** A lost record is harmless: an origin without one is wiped before use. */
export async function readAssignments(): Promise<Assignment[]> {
  const records: unknown[] = await database.run("readonly", (store) => store("origins").getAll());
  return records.filter((record) => v.is(assignment, record));
}

/** An app that was just unshared has lost its origin. A write for it checks this under the pool's lock, so as not to undo the wipe. */
export async function hasOrigin({ host, app }: Owner): Promise<boolean> {
  return (await readAssignments()).some(({ owner }) => owner?.host === host && owner.app === app);
}

export async function keepAssignment(record: Assignment): Promise<void> {
  await database.run("readwrite", (store) => store("origins").put(record));
}

/** The order in which origins are given out: a wiped one, then those that nobody owns, each used longest ago first. */
export function rank(origins: string[], records: Assignment[]): Assignment[] {
  const cost = ({ owner, isWiped }: Assignment): number => (owner ? 2 : isWiped ? 0 : 1);
  return origins
    .map((origin): Assignment => records.find((record) => record.origin === origin) ?? { origin, usedAt: 0 })
    .sort((one, other) => cost(one) - cost(other) || one.usedAt - other.usedAt);
}

const FORMAT = 1;
const database = new Database("wicket-apps", FORMAT, { origins: { keyPath: "origin" } });
