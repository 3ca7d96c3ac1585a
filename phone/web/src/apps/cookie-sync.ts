/** Keeps a frame's `document.cookie` in step with the jar on the host. */

import type { RequestHead, ScriptCookie } from "../generated/protocol";
import { Condition } from "../protocol/condition";
import { encodeHead, readHead } from "../protocol/stream-frames";
import type { ToFrame } from "./messages";
import type { Tunnel } from "./tunnel";

/** A script can write faster than the host answers. Writes beyond these are dropped. */
export const MAX_COOKIE_WRITES = 256;

export class CookieSync {
  readonly #state = new Condition();
  #writes: Promise<void> = Promise.resolve();
  #queued = 0;
  #asked = 0;
  #latest: ToFrame = { cookies: [], written: 0 };
  #told = JSON.stringify(this.#latest);
  #awaitingFrame = false;

  constructor(
    private readonly tunnel: Pick<Tunnel, "withStream">,
    private readonly post: (message: ToFrame) => void,
    private readonly closing: AbortSignal,
  ) {
    closing.addEventListener("abort", () => this.#state.notify());
  }

  /** Writes go one at a time, since the host may serve streams in any order. */
  write(request: RequestHead): void {
    const number = ++this.#asked;
    const opening = this.#queued < MAX_COOKIE_WRITES && encodeHead(request);
    if (!opening) return;
    this.#queued++;
    this.#writes = this.#writes.then(async () => {
      const reply = await this.tunnel
        .withStream(this.closing, (stream) => stream.write(opening).then(() => readHead(stream)))
        .catch(() => undefined);
      this.#latest = { ...this.#latest, written: --this.#queued === 0 ? this.#asked : number };
      this.#tell(reply?.cookies ?? this.#latest.cookies);
    });
  }

  /** Resolves once the writes so far have reached the jar, or have failed. */
  written(): Promise<void> {
    return this.#writes;
  }

  /** Resolves once the frame has these cookies or newer ones. */
  async update(cookies: ScriptCookie[]): Promise<void> {
    const wasAwaiting = this.#awaitingFrame;
    this.#tell(cookies);
    if (wasAwaiting && !this.closing.aborted) await this.#state.changed();
    if (this.#awaitingFrame && !this.closing.aborted) await this.#state.changed();
  }

  onTaken(): void {
    this.#awaitingFrame = false;
    this.#tell(this.#latest.cookies);
    this.#state.notify();
  }

  /** One message at a time, so that nothing piles up for a frame that takes none. */
  #tell(cookies: ScriptCookie[]): void {
    this.#latest = { ...this.#latest, cookies };
    const latest = JSON.stringify(this.#latest);
    if (this.#awaitingFrame || latest === this.#told) return;
    this.#told = latest;
    this.#awaitingFrame = true;
    this.post(this.#latest);
  }
}
