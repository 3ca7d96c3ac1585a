/** The files that an open app has fetched from its host, kept in memory so that its copy need not fetch them again. */

import type { Bytes } from "../../protocol/bytes";
import { Condition } from "../../protocol/condition";
import type { Listener } from "../exchange";
import type { Answer } from "./ask";

export class SeenFiles {
  readonly #answers = new Map<string, Answer>();
  readonly #state = new Condition();
  #room = MAX_SEEN_BYTES;
  #underWay = 0;
  /** An app that has asked for nothing yet is still starting. */
  #lastUsedAt = Number.POSITIVE_INFINITY;

  /** Runs `passOn` for a GET of `target`, and keeps the response if that is a whole file. */
  async record(target: string, passOn: (listener: Listener) => Promise<void>): Promise<void> {
    const [path = ""] = target.split("?");
    const pieces: Bytes[] = [];
    this.#underWay++;
    try {
      await passOn((head, link, { kind, bytes }) => {
        if (head.status !== 200 || this.#room < 0) return;
        this.#room -= bytes.length + OVERHEAD;
        if (kind === "end") this.#answers.set(path, { ...head, link, body: replay(pieces) });
        else pieces.push(bytes.slice());
      });
    } finally {
      this.#underWay--;
      this.#lastUsedAt = performance.now();
      this.#state.notify();
    }
  }

  /** The host's answer for this path, spelled exactly so, in this version. It is given once. */
  take(version: string, path: string): Answer | undefined {
    const answer = this.#answers.get(path);
    this.#answers.delete(path);
    return answer?.link.version === version ? answer : undefined;
  }

  /** Resolves once the app has loaded what it needs for now, so that the copy does not compete with it for the link. */
  async quiet(): Promise<void> {
    const giveUpAt = performance.now() + MAX_WAIT_MS;
    for (;;) {
      const quietAt = this.#underWay > 0 ? giveUpAt : Math.min(this.#lastUsedAt + QUIET_MS, giveUpAt);
      const left = quietAt - performance.now();
      if (left <= 0) return;
      await Promise.race([this.#state.changed(), new Promise((resolve) => setTimeout(resolve, left))]);
    }
  }
}

async function* replay(pieces: Bytes[]): AsyncGenerator<Bytes> {
  yield* pieces;
}

/** In all, while an app is open. It is more than most apps load at their start. */
const MAX_SEEN_BYTES = 8 * 1024 * 1024;
/** Counted for each part, so that empty files are bounded too. */
const OVERHEAD = 1024;
/** Longer than a page takes from one file to those that it names. */
const QUIET_MS = 700;
/** An app that plays a film is never quiet. */
const MAX_WAIT_MS = 5000;
