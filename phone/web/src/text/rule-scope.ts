import type { AddedRule } from "../generated/protocol";

/** Where a rule holds, to follow “in”. */
export function ruleScope({ fleet, project, run }: AddedRule): string {
  const place = project ?? fleet ?? "all fleets";
  return run ? `one run in ${place}` : place;
}
