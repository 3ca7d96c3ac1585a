/** The rows of a conversation. One row stands for all the log's entries about one text, call or message. */

import type { Item, LogEntry, Timestamp } from "../../generated/protocol";

export type ItemOf<Kind extends Item["kind"]> = Extract<Item, { kind: Kind }>;

export type Row = {
  readonly key: string;
  /** The number and the time of its first entry. */
  readonly seq: number;
  readonly at: Timestamp;
  readonly subagent?: string | null;
} & Content;

type Content =
  | Exclude<Item, { kind: "call" | "result" | "usage" }>
  /** A result whose call is on an earlier page has no call yet. */
  | { kind: "call"; call?: ItemOf<"call">; result?: ItemOf<"result"> };

/** Nothing for an entry that is not shown in the conversation. */
export function rowOf(entry: LogEntry): Row | undefined {
  const { seq, at, subagent } = entry;
  switch (entry.kind) {
    case "usage":
      return undefined;
    case "call":
      return { key: `call ${entry.id}`, seq, at, subagent, kind: "call", call: entry };
    case "result":
      return { key: `call ${entry.call}`, seq, at, subagent, kind: "call", result: entry };
    case "words":
      return { ...entry, key: `words ${JSON.stringify([subagent, entry.id])}` };
    case "message":
    case "subagent":
      return { ...entry, key: `${entry.kind} ${entry.id}` };
    default:
      return { ...entry, key: `entry ${seq}` };
  }
}

/** Joins two rows with one key, in the place of the earlier. */
export function join(earlier: Row, later: Row): Row {
  const place = { seq: earlier.seq, at: earlier.at };
  if (earlier.kind === "call" && later.kind === "call") {
    return { ...earlier, call: later.call ?? earlier.call, result: later.result ?? earlier.result };
  }
  if (earlier.kind !== "words" || later.kind !== "words" || later.replaces) return { ...later, ...place };
  const text = earlier.text + later.text;
  if (text.length <= MAX_WORDS) return { ...earlier, text };
  // It then counts as whole, so that no earlier page is joined to the cut.
  return { ...earlier, text: `…${text.slice(1 - MAX_WORDS)}`, replaces: true };
}

/** About how many characters it holds. */
export function sizeOf(row: Row): number {
  return row.kind === "words" ? row.key.length + row.text.length : JSON.stringify(row).length;
}

/** In characters. An agent can add pieces to one text for ever, and each has the whole text laid out again. */
export const MAX_WORDS = 128 * 1024;
