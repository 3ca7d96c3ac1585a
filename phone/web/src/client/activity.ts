/** What one host last said of its runs, and of where the owner is. */

import { type FromHost, MAX_RUNS_SHOWN, type RunId, type RunInfo } from "../generated/protocol";
import { reactive, withEntry, withoutEntry } from "./reactive";

export class Activity {
  /** In the order in which they were first heard of, so that news of a run does not move it on the screen. */
  runs?: ReadonlyMap<RunId, RunInfo>;
  /** Unset until the host has said, on this connection. */
  away?: boolean;

  constructor() {
    reactive<Activity>(this, "runs", "away");
  }

  apply(message: Extract<FromHost, { kind: "runs" | "run" | "away" }>): void {
    switch (message.kind) {
      case "runs":
        this.runs = new Map(message.runs.map((run) => [run.id, run]));
        break;
      case "run":
        this.#onRun(message.run);
        break;
      case "away":
        this.away = message.away;
        break;
    }
  }

  #onRun(run: RunInfo): void {
    let runs = this.runs ?? new Map<RunId, RunInfo>();
    if (!runs.has(run.id) && runs.size >= MAX_RUNS_SHOWN) {
      const quietest = [...runs.values()].reduce((one, other) => (other.updated_at < one.updated_at ? other : one));
      runs = withoutEntry(runs, quietest.id);
    }
    this.runs = withEntry(runs, run.id, run);
  }
}
