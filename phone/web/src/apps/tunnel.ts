/** The way to one app on one host. It dials when a stream is wanted and there is no channel. */

import type { KnownHost } from "../client/keyring";
import { addressOf } from "../client/transport/reach";
import { type ListedApp, MAX_STREAMS } from "../generated/protocol";
import type { Stream } from "../protocol/yamux-stream";
import { AppChannel } from "./app-channel";
import { Link } from "./link";
import { StreamError } from "./port-stream";
import { Semaphore } from "./semaphore";

export class Tunnel {
  readonly #slots = new Semaphore(MAX_STREAMS);
  #attempt = new AbortController();
  #link?: Link;
  #dialling?: Promise<Link>;
  #probing?: Promise<void>;

  /** `closing` ends it for good. */
  constructor(
    private readonly host: () => KnownHost,
    private readonly app: ListedApp,
    private readonly closing: AbortSignal,
    private readonly onGone: () => void,
    private readonly dial = AppChannel.dial,
  ) {
    closing.addEventListener("abort", () => this.#attempt.abort());
  }

  /** Fails with a `StreamError`. */
  async connect(): Promise<Link> {
    await this.#probing;
    if (this.closing.aborted) throw new StreamError("cancelled");
    if (this.#link && !this.#link.isCut) return this.#link;
    this.#dialling ??= this.#dial().finally(() => {
      this.#dialling = undefined;
    });
    return this.#dialling;
  }

  /** Runs `use` on a new stream, once fewer than `MAX_STREAMS` are open. `signal` resets it. */
  withStream<T>(signal: AbortSignal, use: (stream: Stream, link: Link) => Promise<T>): Promise<T> {
    return this.#slots.run(signal, async () => {
      const link = await this.connect();
      await link.drained();
      signal.throwIfAborted();
      const stream = link.yamux.open();
      const reset = (): void => stream.reset();
      signal.addEventListener("abort", reset);
      try {
        return await use(stream, link);
      } finally {
        signal.removeEventListener("abort", reset);
        reset();
      }
    });
  }

  /** After a phone's sleep a dead channel can look open. A live one is kept, with its uploads and WebSockets. */
  wake(): void {
    this.#probing = this.#link?.probe(WAKE_TIMEOUT_MS);
  }

  async #dial(): Promise<Link> {
    this.#attempt.abort();
    this.#attempt = new AbortController();
    try {
      this.#link = await Link.open(addressOf(this.host()), this.app, this.#attempt.signal, this.dial);
      // The host's reply may still be on its way.
      this.#link.opened.catch((error: unknown) => error instanceof StreamError && this.onGone());
      return this.#link;
    } catch (error) {
      this.#attempt.abort();
      if (!(error instanceof StreamError)) throw new StreamError("unreachable");
      this.onGone();
      throw error;
    }
  }
}

/** New requests wait this long at most for a channel that died in the phone's sleep. */
const WAKE_TIMEOUT_MS = 3000;
