/** Keeps what was typed for a run through a reload. It is the tab's, and `Host.close` removes it. */

import * as v from "valibot";
import type { RunId } from "../../generated/protocol";
import { parseJson } from "../../protocol/schemas";
import type { Host } from "../host";
import { attempt } from "../persistence";

export type Draft = v.InferOutput<typeof draft>;
export type Choice = NonNullable<Draft["choice"]>;

/** `run` is a run's id, or the slot of a start. */
export function loadDraft(host: Host, run: RunId): Draft {
  return loadAll(host)[run] ?? { text: "", messages: [] };
}

export function saveDraft(host: Host, run: RunId, saved: Draft): void {
  const others = Object.entries(loadAll(host)).filter(([other]) => other !== run);
  const isEmpty = saved.text === "" && saved.messages.length === 0 && saved.start === undefined;
  const kept = isEmpty ? others : [...others, [run, saved]];
  attempt(() => {
    if (kept.length === 0) sessionStorage.removeItem(host.draftsKey);
    else sessionStorage.setItem(host.draftsKey, JSON.stringify(Object.fromEntries(kept)));
  });
}

function loadAll(host: Host): Record<RunId, Draft> {
  return attempt(() => parseJson(v.record(v.string(), draft), sessionStorage.getItem(host.draftsKey) ?? "{}")) ?? {};
}

const draft = v.object({
  text: v.string(),
  /** The id of a start whose outcome has not been shown. */
  start: v.optional(v.string()),
  /** The rest of the form for a new run. */
  choice: v.optional(v.object({ project: v.string(), agent: v.string(), model: v.string(), worktree: v.boolean() })),
  /** Those that are not known to be delivered. */
  messages: v.array(
    v.object({
      id: v.string(),
      text: v.string(),
      image: v.optional(v.string()),
      sentAt: v.number(),
      failure: v.optional(v.string()),
    }),
  ),
});
