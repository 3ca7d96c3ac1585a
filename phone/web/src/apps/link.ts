/** One open app channel, which notices when its host has gone silent. */

import * as v from "valibot";
import { LONGEST_SILENCE_MS } from "../client/connection";
import { ConnectionError, REPLY_TIMEOUT_MS } from "../client/transport/pipe";
import type { Address } from "../client/transport/reach";
import { HEARTBEAT_MS, type ListedApp, MAX_NETWORK } from "../generated/protocol";
import { Violation } from "../protocol/bytes";
import { Condition } from "../protocol/condition";
import { encodeMessage, MessageReader } from "../protocol/messages";
import { parseJson } from "../protocol/schemas";
import { Yamux } from "../protocol/yamux";
import type { AppChannel } from "./app-channel";
import { StreamError } from "./port-stream";

export class Link {
  readonly yamux: Yamux;
  readonly #state = new Condition();
  /** When the host last said something, on this phone's clock. */
  heardAt = Date.now();
  #heard = 0;
  #isCut = false;
  /** As the host describes the app. They are set before any stream is answered. */
  network: string[] = [];
  version = "";
  /** Settles with the host's reply. It fails with a `StreamError` if the host no longer lets the app be opened. */
  readonly opened: Promise<void>;

  /** A host that checks the app's id is sent requests at once, which saves a round trip. */
  static async open(
    address: Address,
    app: ListedApp,
    signal: AbortSignal,
    dial: typeof AppChannel.dial,
  ): Promise<Link> {
    const link = new Link(await dial(address, app.channel_v2 === true, signal), app);
    if (!app.channel_v2) await link.opened;
    return link;
  }

  private constructor(
    private readonly channel: AppChannel,
    app: ListedApp,
  ) {
    for (const piece of encodeMessage({ app: app.name, id: app.id })) channel.send(piece);
    this.yamux = new Yamux((frame) => {
      if (channel.backlog < MAX_BACKLOG) channel.send(frame);
      else channel.pipe.close(new Violation("Malformed"));
    });
    this.opened = this.#readOpening(app);
    this.opened.then(() => this.#listen()).catch((error: unknown) => this.#cut(error));
  }

  get isCut(): boolean {
    return this.#isCut;
  }

  /** Writers wait for this, since windows alone would let new streams pile up behind a slow relay. */
  drained(): Promise<void> {
    return this.channel.drained();
  }

  /** Resolves once the host has said something, or the link has been cut because it did not. */
  async probe(timeoutMs: number): Promise<void> {
    const { pipe } = this.channel;
    const before = this.#heard;
    // The ping waits behind an upload.
    const timer = setTimeout(
      () => pipe.close(new ConnectionError({ why: "silent" })),
      this.channel.backlog ? 2 * REPLY_TIMEOUT_MS : timeoutMs,
    );
    this.yamux.ping();
    while (this.#heard === before && !this.#isCut) await this.#state.changed();
    clearTimeout(timer);
  }

  async #readOpening(app: ListedApp): Promise<void> {
    const reader = new MessageReader();
    let json: string | undefined;
    while (json === undefined) {
      reader.push(await this.channel.receive());
      json = reader.next();
    }
    const reply = parseJson(opening, json);
    // Another app that has taken the name must not get this one's origin.
    if (reply.kind !== "opened" || reply.app?.id !== app.id) throw new StreamError("gone");
    ({ network: this.network, version: this.version } = reply.app);
    this.#take(reader.rest());
  }

  async #listen(): Promise<void> {
    const heartbeat = setInterval(() => void this.probe(2 * REPLY_TIMEOUT_MS), HEARTBEAT_MS);
    try {
      for (;;) this.#take(await this.channel.receive(LONGEST_SILENCE_MS));
    } finally {
      clearInterval(heartbeat);
    }
  }

  #take(bytes: Uint8Array): void {
    this.yamux.push(bytes);
    this.#heard++;
    this.heardAt = Date.now();
    this.#state.notify();
  }

  #cut(cause: unknown): void {
    this.#isCut = true;
    this.channel.pipe.close();
    this.yamux.close(cause instanceof StreamError ? cause : new StreamError("unreachable"));
    this.#state.notify();
  }
}

/** Twice what every stream can queue at once. Only a host that pings without reading gets there. */
const MAX_BACKLOG = 2048;

const opening = v.object({
  kind: v.string(),
  app: v.optional(
    v.object({ id: v.string(), version: v.string(), network: v.pipe(v.array(v.string()), v.maxLength(MAX_NETWORK)) }),
  ),
});
