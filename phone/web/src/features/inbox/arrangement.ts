/** Which prompts the inbox shows, and in what order. The choice lasts until the page is reloaded. */

import { signal } from "@preact/signals";
import type { Waiting } from "../../client/host";

/** The key of the one group that is shown. */
export const chosenGroup = signal<string>();
export const isGrouped = signal(false);

/** The key of a prompt's run. Prompts of no run are grouped by their agent and folder. */
export function groupOf({ host, prompt: { context, agent, folder } }: Waiting): string {
  return `${host.id} ${context?.run ?? `${agent} ${folder}`}`;
}

/** Each group's prompts, oldest first. */
export function groupsOf(inbox: Waiting[]): Map<string, Waiting[]> {
  const groups = new Map<string, Waiting[]>();
  for (const waiting of inbox) {
    const key = groupOf(waiting);
    groups.set(key, [...(groups.get(key) ?? []), waiting]);
  }
  return groups;
}

/** It is empty only if the inbox is: a filter that matches nothing does not apply. */
export function arrange(inbox: Waiting[], groups: Map<string, Waiting[]>): Waiting[] {
  return groups.get(chosenGroup.value ?? "") ?? (isGrouped.value ? [...groups.values()].flat() : inbox);
}
