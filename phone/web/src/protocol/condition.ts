/** Wakes everyone who waits for some state to change. Each then checks that state again. */
export class Condition {
  #waiting: (() => void)[] = [];

  changed(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  notify(): void {
    for (const wake of this.#waiting.splice(0)) wake();
  }
}
