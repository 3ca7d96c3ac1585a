/** Pauses that double while something keeps failing. */

export class Backoff {
  readonly #waiting = new Set<() => void>();
  #failures = 0;
  #lastTry = 0;

  constructor() {
    document.addEventListener("visibilitychange", () => this.wake());
  }

  /** Resolves when it is time for the next try. Nothing is tried while the page is hidden. */
  pause(): Promise<void> {
    if (performance.now() - this.#lastTry > FORGET_AFTER_MS) this.#failures = 0;
    const pause = Math.min(FIRST_PAUSE_MS * 2 ** this.#failures++, LONGEST_PAUSE_MS);
    return new Promise((resolve) => {
      const end = (): void => {
        if (document.hidden) return;
        clearTimeout(timer);
        this.#waiting.delete(end);
        this.#lastTry = performance.now();
        resolve();
      };
      const timer = setTimeout(end, pause);
      this.#waiting.add(end);
    });
  }

  /** Ends the pauses, because a try may work now. */
  wake(): void {
    this.#failures = 0;
    for (const end of this.#waiting) end();
  }
}

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 15_000;
/** A failure this long after the last try belongs to a new outage. */
const FORGET_AFTER_MS = 90_000;
