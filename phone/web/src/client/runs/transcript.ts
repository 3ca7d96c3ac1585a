/** The part of a run's log that this page holds: the latest rows, in small groups that are drawn or put away whole. */

import type { FromRun, LogEntry, MessageId, Usage } from "../../generated/protocol";
import { reactive } from "../reactive";
import { join, type Row, rowOf, sizeOf } from "./rows";

export interface Group {
  readonly id: number;
  rows: readonly Row[];
}

export type Page = Extract<FromRun, { kind: "latest" | "later" | "earlier" }>;

export class Transcript {
  /** Oldest first. A change within a group replaces only that group's rows. */
  groups: readonly Group[] = [];
  /** The number of the first entry that is held. Unset until the host has sent a page. */
  first?: number;
  /** The number of the last, which is the cursor. */
  last?: number;
  /** Whether the host keeps entries before `first`. */
  hasEarlier = false;
  /** Whether it holds anything from the agent. The host logs messages even for a run that nothing follows. */
  isFollowed = false;
  usage?: Usage;
  readonly #groupOf = new Map<string, Group>();
  #size = 0;

  constructor() {
    reactive<Transcript>(this, "groups", "first", "last", "hasEarlier", "isFollowed", "usage");
  }

  /** Whether there is no room for an earlier page. It is so a little before the limits, or that page would go again. */
  get isFull(): boolean {
    return this.#groupOf.size > MAX_ROWS * NEARLY || this.#size > MAX_SIZE * NEARLY;
  }

  /** A component that asks is drawn again when the answer may have changed. */
  hasMessage(id: MessageId): boolean {
    return this.first !== undefined && this.last !== undefined && this.#groupOf.has(`message ${id}`);
  }

  find(key: string): Row | undefined {
    return this.#groupOf.get(key)?.rows.find((row) => row.key === key);
  }

  apply(page: Page): void {
    if (page.kind === "latest") {
      this.clear();
      this.usage = page.usage ?? undefined;
      this.hasEarlier = page.has_earlier;
      this.first = page.entries[0]?.seq ?? 1;
    }
    if (page.kind === "earlier") this.#prepend(page.entries, page.has_earlier);
    else for (const entry of page.entries) this.#append(entry);
    this.#dropOldest();
  }

  clear(): void {
    Object.assign(this, EMPTY);
    this.#groupOf.clear();
    this.#size = 0;
  }

  #append(entry: LogEntry): void {
    if (entry.seq <= (this.last ?? 0)) return;
    this.last = entry.seq;
    if (entry.kind === "usage") this.usage = { input: entry.input, output: entry.output };
    const row = rowOf(entry);
    if (!row) return;
    const [group, earlier] = [this.#groupOf.get(row.key), this.find(row.key)];
    if (group && earlier) {
      const joined = join(earlier, row);
      group.rows = group.rows.map((other) => (other === earlier ? joined : other));
      this.#size += sizeOf(joined) - sizeOf(earlier);
      return;
    }
    const newest = this.groups.at(-1);
    if (newest && newest.rows.length < GROUP_SIZE) this.#add(newest, row);
    else this.groups = [...this.groups, this.#newGroup([row])];
  }

  #prepend(entries: LogEntry[], hasEarlier: boolean): void {
    // The oldest rows may have been dropped since the page was asked for, and it would leave a gap.
    if (this.first === undefined || (entries.at(-1)?.seq ?? this.first - 1) !== this.first - 1) return;
    const found = new Map<string, Row>();
    for (const row of entries.flatMap((entry) => rowOf(entry) ?? [])) {
      const earlier = found.get(row.key);
      found.set(row.key, earlier ? join(earlier, row) : row);
    }
    const rows = [...found.values()].map((row) => {
      const later = this.find(row.key);
      if (later) this.#remove(later);
      return later ? join(row, later) : row;
    });
    const groups = Array.from({ length: Math.ceil(rows.length / GROUP_SIZE) }, (_, index) =>
      this.#newGroup(rows.slice(index * GROUP_SIZE, (index + 1) * GROUP_SIZE)),
    );
    this.groups = [...groups, ...this.groups.filter((group) => group.rows.length > 0)];
    this.first = entries[0]?.seq ?? this.first;
    this.hasEarlier = hasEarlier && entries.length > 0;
  }

  #dropOldest(): void {
    while (this.#groupOf.size > MAX_ROWS || this.#size > MAX_SIZE) {
      const [oldest, ...rest] = this.groups;
      for (const row of oldest?.rows ?? []) this.#remove(row);
      this.groups = rest;
      this.first = rest[0]?.rows[0]?.seq ?? (this.last ?? 0) + 1;
      this.hasEarlier = true;
    }
  }

  #newGroup(rows: Row[]): Group {
    const group = reactive<Group>({ id: groupCount++, rows: [] }, "rows");
    for (const row of rows) this.#add(group, row);
    return group;
  }

  #add(group: Group, row: Row): void {
    group.rows = [...group.rows, row];
    this.#groupOf.set(row.key, group);
    this.#size += sizeOf(row);
    if (row.kind !== "message") this.isFollowed = true;
  }

  #remove(row: Row): void {
    const group = this.#groupOf.get(row.key);
    if (group) group.rows = group.rows.filter((other) => other !== row);
    this.#groupOf.delete(row.key);
    this.#size -= sizeOf(row);
  }
}

/** Far more than anyone scrolls through on a phone. Past either limit, the oldest rows go. */
export const MAX_ROWS = 10_000;
/** In characters. */
export const MAX_SIZE = 8 * 1024 * 1024;
const NEARLY = 0.9;
/** Few enough to draw within a frame. */
const GROUP_SIZE = 6;
const EMPTY = { groups: [], first: undefined, last: undefined, hasEarlier: false, isFollowed: false, usage: undefined };
let groupCount = 0;
