/** The pages of one host's history that match one filter. */

import type { Record as AuditRecord, FromHost, HistoryQuery } from "../generated/protocol";
import type { Host } from "./host";
import { reactive } from "./reactive";

export type HistoryFilter = Omit<HistoryQuery, "before">;

export class HistoryPages {
  /** Newest first. Unset until the host has answered. */
  records?: readonly AuditRecord[];
  /** Names the next page, unless there is none. */
  earlier: number | null = null;
  #isPaged = false;

  constructor(
    readonly host: Host,
    private readonly filter: HistoryFilter,
  ) {
    reactive<HistoryPages>(this, "records", "earlier");
  }

  get isFull(): boolean {
    return (this.records?.length ?? 0) >= MAX_HELD;
  }

  /** Takes the host's replies until the result is called. */
  listen(): () => void {
    const listener = (message: FromHost): void => this.#onMessage(message);
    this.host.listeners.add(listener);
    return () => void this.host.listeners.delete(listener);
  }

  /** Asks for the first page again, unless the reader has gone further back and would lose their place. */
  refresh(): void {
    // A host that names no rights knows no pages either.
    if (!this.host.welcome?.rights) this.host.request({ kind: "history" });
    else if (!this.#isPaged) this.#ask(null);
  }

  loadEarlier(): void {
    if (this.earlier !== null && !this.isFull) this.#ask(this.earlier);
  }

  #ask(before: number | null): void {
    this.host.request({ kind: "history_page", query: { ...this.filter, before } });
  }

  #onMessage(message: FromHost): void {
    if (message.kind === "history") this.records = message.records.filter((record) => matches(record, this.filter));
    if (message.kind !== "history_page" || keyOf(message.query) !== keyOf(this.filter)) return;
    const { before } = message.query;
    const isExpected = before === null ? !this.#isPaged : before === this.earlier;
    if (!isExpected) return;
    this.#isPaged = before !== null;
    this.records = [...(this.#isPaged ? (this.records ?? []) : []), ...message.records];
    this.earlier = message.earlier;
  }
}

export function keyOf({ automatic, kinds, search, run }: HistoryFilter): string {
  return JSON.stringify([automatic, kinds, search, run]);
}

/** Whether a rule or guard mode decided it, or nobody did. */
export function isAutomatic({ kind, by, device }: AuditRecord): boolean {
  return kind === "unanswered" || (device === null && (by === "policy" || by === "guard"));
}

/** Does for a host of an earlier version what a later one does itself. */
function matches(record: AuditRecord, { automatic, kinds, search }: HistoryFilter): boolean {
  const isOfKind = kinds.length === 0 || kinds.includes(record.kind);
  const isFound = [record.what, record.agent, record.by].some((it) => it?.toLowerCase().includes(search.toLowerCase()));
  return isAutomatic(record) === automatic && isOfKind && isFound;
}

/** Twenty pages, all of which are drawn. A search reaches further back. */
const MAX_HELD = 1000;
