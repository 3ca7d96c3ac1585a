/** One host's opened projects, and the starts that this tab has asked it for. */

import { effect, untracked } from "@preact/signals";
import type { FromHost, Projects, RunId, StartId, StartState, StartTarget } from "../../generated/protocol";
import { toBase64Url } from "../../protocol/bytes";
import type { Host } from "../host";
import { reactive, withEntry, withoutEntry } from "../reactive";
import { random } from "../transport/channel";
import { loadDraft, saveDraft } from "./drafts";

/** Where a start is asked for: the form for a new run, or an exited run's page. Each has one attempt at a time. */
export type Slot = "new" | `resume ${RunId}`;

/** "unconfirmed" means that the channel ended before the host had answered. */
export type AttemptState = StartState | { kind: "vouching" | "sending" | "unconfirmed" | "not_vouched" };

interface Attempt {
  /** It stays the same until the host has answered, so the host starts one run however often it is asked. */
  readonly id: StartId;
  readonly state: AttemptState;
}

export class Starts {
  /** Unset until the host has said. */
  listed?: Projects;
  /** Whether the host has answered on this connection. One that is too old answers without a list. */
  isCurrent = false;
  attempts: ReadonlyMap<Slot, Attempt> = new Map();

  private constructor(readonly host: Host) {
    reactive<Starts>(this, "listed", "isCurrent", "attempts");
    host.listeners.add((message) => this.#onMessage(message));
    effect(() => {
      const { is } = host.status;
      untracked(() => (is === "online" ? this.#ask() : this.#onCut(is === "refused")));
    });
  }

  /** From the first call on, it follows the host. */
  static of(host: Host): Starts {
    const starts = all.get(host) ?? new Starts(host);
    all.set(host, starts);
    return starts;
  }

  /** Also of an attempt from before a reload. */
  stateOf(slot: Slot): AttemptState | undefined {
    return this.#attempt(slot)?.state;
  }

  isBusy(slot: Slot): boolean {
    const kind = this.stateOf(slot)?.kind;
    return kind === "vouching" || kind === "sending" || kind === "starting";
  }

  /** Whether a device has started the run, and its agent has not exited. */
  isRunning(run: RunId): boolean {
    return this.listed?.starts.some(({ state }) => state.kind === "running" && state.run === run) === true;
  }

  /** Call it straight from a tap, since it may ask for a passkey. It is busy at once, so a second tap does nothing. */
  async start(slot: Slot, target: StartTarget, task: string): Promise<void> {
    const earlier = this.#attempt(slot);
    if (!this.isCurrent || this.isBusy(slot) || startedRun(earlier?.state)) return;
    const id = earlier && earlier.state.kind !== "failed" ? earlier.id : toBase64Url(random(ID_LENGTH));
    this.#set(slot, id, { kind: this.host.passkeys.forRequest() ? "vouching" : "sending" });
    const wasSent = await this.host.requestVouched({ kind: "start", id, target, task });
    const kind = this.stateOf(slot)?.kind;
    if (kind === "vouching" || kind === "sending") this.#set(slot, id, { kind: wasSent ? "sending" : "not_vouched" });
  }

  /** For an attempt whose run has been shown. */
  forget(slot: Slot): void {
    this.attempts = withoutEntry(this.attempts, slot);
    saveDraft(this.host, slot, { text: "", messages: [] });
  }

  #attempt(slot: Slot): Attempt | undefined {
    const known = this.attempts.get(slot);
    const id = known ? undefined : loadDraft(this.host, slot).start;
    if (id === undefined) return known;
    return { id, state: this.listed?.starts.find((start) => start.id === id)?.state ?? { kind: "unconfirmed" } };
  }

  #set(slot: Slot, id: StartId, state: AttemptState): void {
    this.attempts = withEntry(this.attempts, slot, { id, state });
    const draft = { ...loadDraft(this.host, slot), start: state.kind === "failed" ? undefined : id };
    saveDraft(this.host, slot, startedRun(state) ? { text: "", messages: [] } : draft);
  }

  #ask(): void {
    this.host.connection.send({ kind: "projects" });
    void this.host.connection.roundTrip().then((hasAnswered) => {
      if (hasAnswered) this.isCurrent = true;
    });
  }

  #onCut(isRefused: boolean): void {
    this.isCurrent = false;
    if (isRefused) this.listed = undefined;
    for (const [slot, { id, state }] of this.attempts) {
      const isOpen = state.kind === "sending" || state.kind === "starting";
      if (isOpen) this.attempts = withEntry(this.attempts, slot, { id, state: { kind: "unconfirmed" } });
    }
  }

  #onMessage(message: FromHost): void {
    if (message.kind === "projects") Object.assign(this, { listed: message, isCurrent: true });
    const told = message.kind === "projects" ? message.starts : message.kind === "started" ? [message] : [];
    for (const [slot, attempt] of this.attempts) {
      const state = told.find(({ id }) => id === attempt.id)?.state;
      if (state && state.kind !== attempt.state.kind) this.#set(slot, attempt.id, state);
    }
  }
}

export function startedRun(state?: AttemptState): RunId | undefined {
  return state && "run" in state ? state.run : undefined;
}

const all = new WeakMap<Host, Starts>();
const ID_LENGTH = 16;
