/** Turns JSON from a run's channel into the generated types. It is outside the first load. */

import * as v from "valibot";
import type * as wire from "../generated/protocol";
import { MAX_PAGE } from "../generated/protocol";
import { action, fileChange, kind, kinds, messageState, oneOf, type Schema } from "./schemas";
import { upTo } from "./up-to";

const [string, number, boolean] = [v.string(), v.number(), v.boolean()];
const usage = { input: number, output: number };

/** An entry that cannot be read costs only itself. Ending the channel would bring the same entry again. */
const item: Schema<wire.Item> = v.fallback(
  kinds(
    kind("words", { id: string, text: string, replaces: v.optional(boolean) }),
    kind("call", { id: string, tool: string, action, cut: number }),
    kind("result", { call: string, output: string, exit_code: v.nullable(number), failed: boolean, cut: number }),
    kind("usage", usage),
    kind("request", { text: string }),
    kind("message", { id: string, text: string, by: string, has_image: boolean, state: messageState }),
    kind("subagent", { id: string, name: string }),
    kind("notice", { text: string }),
    kind("skipped", { reason: string }),
  ),
  { kind: "unknown" },
);

const entry: Schema<wire.LogEntry> = v.pipe(
  v.looseObject({ seq: number, at: number, subagent: v.nullish(string) }),
  v.transform((given) => ({ seq: given.seq, at: given.at, subagent: given.subagent, ...v.parse(item, given) })),
);
const entries = upTo(MAX_PAGE, entry);

const changes: Schema<wire.Changes> = v.object({
  files: v.array(
    v.object({ ...fileChange.entries, added: number, removed: number, is_binary: boolean, is_cut: boolean }),
  ),
  commits: v.array(v.object({ id: string, subject: string, at: number })),
  more_files: number,
  more_commits: number,
  hidden_files: number,
  problem: v.nullable(string),
});

export const fromRun: Schema<wire.FromRun> = kinds(
  kind("later", { entries, has_later: boolean }),
  kind("latest", { entries, has_earlier: boolean, usage: v.nullable(v.object(usage)) }),
  kind("earlier", { entries, has_earlier: boolean }),
  kind("changes", { changes, at: number, is_current: boolean }),
  kind("image", { image: v.nullable(string) }),
  kind("pong", {}),
  kind("no_run", {}),
  kind("refused", { reason: oneOf(["revoked", "expired", "signed_out", "suspended"], "unknown") }),
);
