/** Keeps one run's channel open, and notices when its host has gone silent. */

import { batch } from "@preact/signals";
import { type FromRun, HEARTBEAT_MS, type RunId, type ToRun } from "../../generated/protocol";
import { fromRun } from "../../protocol/run-schemas";
import { LONGEST_SILENCE_MS } from "../connection";
import type { Host } from "../host";
import type { Channel } from "../transport/channel";
import { REPLY_TIMEOUT_MS } from "../transport/pipe";
import { addressOf, dial } from "../transport/reach";

export interface LinkListener {
  /** A channel has opened. Whatever was asked on the last one and not answered must be asked again. */
  onOpen(): void;
  onMessage(message: FromRun): void;
  onCut(): void;
}

export class RunLink {
  #channel?: Channel;
  #replyTimer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly host: Host,
    private readonly run: RunId,
    private readonly listener: LinkListener,
  ) {}

  /** Dials, and dials again after each cut, until `signal` ends it. */
  async keepOpen(signal: AbortSignal): Promise<void> {
    signal.addEventListener("abort", () => this.#onCut());
    for (let failures = 0; !signal.aborted; failures++) {
      const began = performance.now();
      await this.#converse(signal).catch(() => undefined);
      if (signal.aborted) return;
      this.#onCut();
      if (performance.now() - began >= LONGEST_PAUSE_MS) failures = 0;
      const pause = Math.min(FIRST_PAUSE_MS * 2 ** failures, LONGEST_PAUSE_MS);
      await new Promise((resume) => setTimeout(resume, pause));
    }
  }

  /** Returns whether there is a channel to send it on. */
  send(message: ToRun): boolean {
    this.#channel?.send(message);
    return this.#channel !== undefined;
  }

  /** Returns when the host refuses. The control channel tells why. */
  async #converse(signal: AbortSignal): Promise<void> {
    const channel = await dial(addressOf(this.host.known), signal, "run");
    signal.throwIfAborted();
    this.#channel = channel;
    channel.send({ kind: "open", run: this.run });
    this.listener.onOpen();
    this.#ping(channel);
    const heartbeat = setInterval(() => this.#ping(channel), HEARTBEAT_MS);
    try {
      for (;;) {
        const message = await channel.receive(fromRun, LONGEST_SILENCE_MS);
        signal.throwIfAborted();
        this.#stopWaiting();
        if (message.kind === "no_run" || message.kind === "refused") return;
        batch(() => this.listener.onMessage(message));
      }
    } finally {
      clearInterval(heartbeat);
      channel.pipe.close();
    }
  }

  #ping(channel: Channel): void {
    channel.send({ kind: "ping" });
    // On a slow link the ping waits behind an image. The longest silence still applies.
    if (channel.pipe.backlog === 0) this.#replyTimer ??= setTimeout(() => channel.pipe.close(), 2 * REPLY_TIMEOUT_MS);
  }

  #stopWaiting(): void {
    clearTimeout(this.#replyTimer);
    this.#replyTimer = undefined;
  }

  #onCut(): void {
    this.#channel = undefined;
    this.#stopWaiting();
    this.listener.onCut();
  }
}

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 5000;
