/**
 * Brings back a page whose scripts or reads failed in an outage. Most apps never ask for those again, so the page is
 * reloaded once the app answers. If that could lose something, the person decides.
 */

import type { Backoff } from "./backoff";
import { hideStrip, showStrip } from "./notice";

interface Page {
  /** Whether the app answers a HEAD for this target. */
  answers(target: string): Promise<boolean>;
  /** Tells the app that the network is back. */
  announce(): void;
  /** Whether the page is a form's result, which a reload cannot bring back. */
  isResult(): boolean;
  reload(): void;
}

export class Recovery {
  /** The reads that failed and were not repeated, by path. */
  readonly #failed = new Map<string, string>();
  #hasUnsavedWork = false;
  #isWatching = false;
  #reloadTimes: number[] = [];

  constructor(
    private readonly page: Page,
    private readonly backoff: Backoff,
  ) {}

  onPage(): void {
    this.#failed.clear();
    this.#hasUnsavedWork = false;
    hideStrip();
  }

  /** The page may hold something that exists nowhere else. */
  onUnsavedWork(): void {
    this.#hasUnsavedWork = true;
  }

  /** An app that asks again needs no help. If this request fails too, `onReadFailed` follows. */
  onRequest(target: string): void {
    this.#failed.delete(pathOf(target));
  }

  onReadFailed(target: string): void {
    if (this.#failed.size < MAX_FAILED_READS) this.#failed.set(pathOf(target), target);
    if (this.#isWatching) return;
    this.#isWatching = true;
    void this.#watch().finally(() => {
      this.#isWatching = false;
    });
  }

  async #watch(): Promise<void> {
    while (this.#failed.size > 0) {
      await this.backoff.pause();
      if (!(await this.#isBack())) continue;
      this.page.announce();
      await new Promise((resolve) => setTimeout(resolve, GRACE_MS));
      // Meanwhile the app may have recovered by itself, or the computer may have gone again.
      if (await this.#isBack()) return this.#recover();
    }
  }

  async #isBack(): Promise<boolean> {
    const [target] = this.#failed.values();
    return target !== undefined && (await this.page.answers(target)) && this.#failed.size > 0;
  }

  #recover(): void {
    this.#failed.clear();
    this.#reloadTimes = this.#reloadTimes.filter((time) => performance.now() - time < RELOAD_PERIOD_MS);
    const mayLoseSomething = this.#hasUnsavedWork || this.page.isResult();
    if (mayLoseSomething || this.#reloadTimes.length >= MAX_RELOADS) {
      const warning = mayLoseSomething ? " Reloading clears anything that you have not saved." : "";
      showStrip(`Part of this page did not load.${warning}`, { label: "Reload", act: () => this.page.reload() });
    } else {
      this.#reloadTimes.push(performance.now());
      this.page.reload();
    }
  }
}

/** Without the query, which an app that polls may change each time. */
function pathOf(target: string): string {
  return target.split("?")[0] ?? target;
}

/** One is enough to bring a reload. */
const MAX_FAILED_READS = 256;
/** For the app to repeat its reads by itself. */
const GRACE_MS = 2000;
/** A read that always fails must not reload the page for ever. */
const MAX_RELOADS = 2;
const RELOAD_PERIOD_MS = 300_000;
