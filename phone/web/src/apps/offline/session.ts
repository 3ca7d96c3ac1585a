/** Keeps an open folder app's copy in step with its host, through every loss of the connection. */

import { signal } from "@preact/signals";
import { reactive, withEntry, withoutEntry } from "../../client/reactive";
import { Condition } from "../../protocol/condition";
import type { Link } from "../link";
import type { Tunnel } from "../tunnel";
import { downloadFiles } from "./download";
import type { CopyHandle } from "./handle";
import { reachableApps } from "./review";
import { SeenFiles } from "./seen-files";
import { nameOf } from "./store";
import { followData, sendChanges } from "./sync";

/** Those of this tab, by their copy's name. */
export const openSessions = signal<ReadonlyMap<string, Session>>(new Map());

export class Session {
  /** Only "current" means that the copy's data is the host's. */
  state: "connecting" | "current" | "away" = "connecting";
  /** Why the last attempt ended. */
  failure: unknown;
  readonly seen = new SeenFiles();
  readonly #attempts = new Condition();
  readonly #wakes = new Condition();

  /** It runs until `closing`. */
  constructor(
    private readonly tunnel: Tunnel,
    readonly handle: CopyHandle,
    private readonly closing: AbortSignal,
  ) {
    reactive<Session>(this, "state");
    const name = nameOf(handle.key);
    openSessions.value = withEntry(openSessions.value, name, this);
    const unsubscribe = reachableApps.subscribe(() => this.isHostOnline && this.#wakes.notify());
    closing.addEventListener("abort", () => {
      unsubscribe();
      this.#wakes.notify();
      if (openSessions.value.get(name) === this) openSessions.value = withoutEntry(openSessions.value, name);
    });
    void this.#run();
  }

  /** What the host's control channel says, which may lag behind. */
  get isHostOnline(): boolean {
    return reachableApps.value.some(({ host, app }) => nameOf([host.id, app.id]) === nameOf(this.handle.key));
  }

  /** Tries the host now if need be, and resolves to whether the data is then current. */
  async reach(): Promise<boolean> {
    if (this.state !== "current" && !this.closing.aborted) {
      this.#wakes.notify();
      await this.#attempts.changed();
    }
    return this.state === "current";
  }

  /** Whether the data is current, after a short wait for a host that may be about to answer. */
  async isCurrent(): Promise<boolean> {
    if (this.state === "connecting") await Promise.race([this.#attempts.changed(), this.#patience]);
    return this.state === "current";
  }

  readonly #patience = pause(CONNECT_WAIT_MS);

  async #run(): Promise<void> {
    let delay = FIRST_PAUSE_MS;
    while (!this.closing.aborted) {
      const began = performance.now();
      this.failure = await this.#attempt().catch((error: unknown) => error);
      this.#settle("away");
      if (performance.now() - began > LONGEST_PAUSE_MS) delay = FIRST_PAUSE_MS;
      // While the host is offline, its control channel does the trying.
      await Promise.race([this.#wakes.changed(), ...(this.isHostOnline ? [pause(delay)] : [])]);
      delay = Math.min(2 * delay, LONGEST_PAUSE_MS);
    }
  }

  async #attempt(): Promise<void> {
    const attempt = new AbortController();
    const end = (): void => attempt.abort();
    this.closing.addEventListener("abort", end, { signal: attempt.signal });
    try {
      await followData(this.tunnel, this.handle, attempt.signal, (link) => {
        this.#settle("current");
        this.#noteTimes(link, attempt.signal);
        void this.#sendAll(attempt.signal);
        downloadFiles(this.tunnel, this.handle, link, attempt.signal, this.seen).catch(() => {});
      });
    } finally {
      end();
    }
  }

  async #sendAll(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        await this.handle.until(({ changes }) => changes.length > 0, signal);
        await sendChanges(this.tunnel, this.handle, signal);
      } catch {
        await pause(LONGEST_PAUSE_MS);
      }
    }
  }

  /** Data that does not change is current for as long as the host is heard. */
  #noteTimes(link: Link, signal: AbortSignal): void {
    const note = (): void => {
      const noting = this.handle.edit((copy) =>
        copy.data && copy.data.currentAt < link.heardAt
          ? { ...copy, data: { ...copy.data, currentAt: link.heardAt } }
          : copy,
      );
      noting.catch(() => {});
    };
    const timer = setInterval(note, NOTE_TIME_MS);
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      note();
    });
  }

  #settle(state: "current" | "away"): void {
    this.state = state;
    this.#attempts.notify();
  }
}

function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** How long after opening a read waits for the host, before it is answered from the copy. */
const CONNECT_WAIT_MS = 2000;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;
const NOTE_TIME_MS = 60_000;
