/** One open app channel, which notices when its host has gone silent. */

import * as v from "valibot";
import { LONGEST_SILENCE_MS } from "../client/connection";
import type { Channel } from "../client/transport/channel";
import { ConnectionError, REPLY_TIMEOUT_MS } from "../client/transport/pipe";
import { type Address, dial } from "../client/transport/reach";
import { HEARTBEAT_MS, type ListedApp, MAX_NETWORK } from "../generated/protocol";
import { Violation } from "../protocol/bytes";
import { Condition } from "../protocol/condition";
import { Yamux } from "../protocol/yamux";
import { StreamError } from "./port-stream";

export class Link {
  readonly yamux: Yamux;
  readonly #state = new Condition();
  /** When the host last said something, on this phone's clock. */
  heardAt = Date.now();
  #heard = 0;
  #isCut = false;

  static async open(address: Address, app: ListedApp, signal: AbortSignal): Promise<Link> {
    const channel = await dial(address, signal, "app");
    channel.send({ app: app.name });
    const reply = await channel.receive(opening);
    // Another app that has taken the name must not get this one's origin.
    if (reply.kind !== "opened" || reply.app?.id !== app.id) throw new StreamError("gone");
    return new Link(channel, reply.app.network, reply.app.version);
  }

  private constructor(
    private readonly channel: Channel,
    readonly network: string[],
    readonly version: string,
  ) {
    this.yamux = new Yamux((frame) => {
      if (channel.pipe.backlog < MAX_BACKLOG) channel.sendBytes(frame);
      else channel.pipe.close(new Violation("Malformed"));
    });
    void this.#listen();
  }

  get isCut(): boolean {
    return this.#isCut;
  }

  /** Writers wait for this, since windows alone would let new streams pile up behind a slow relay. */
  drained(): Promise<void> {
    return this.channel.pipe.drained();
  }

  /** Resolves once the host has said something, or the link has been cut because it did not. */
  async probe(timeoutMs: number): Promise<void> {
    const { pipe } = this.channel;
    const before = this.#heard;
    // The ping waits behind an upload.
    const timer = setTimeout(
      () => pipe.close(new ConnectionError({ why: "silent" })),
      pipe.backlog ? 2 * REPLY_TIMEOUT_MS : timeoutMs,
    );
    this.yamux.ping();
    while (this.#heard === before && !this.#isCut) await this.#state.changed();
    clearTimeout(timer);
  }

  async #listen(): Promise<void> {
    const heartbeat = setInterval(() => void this.probe(2 * REPLY_TIMEOUT_MS), HEARTBEAT_MS);
    try {
      for (;;) {
        this.yamux.push(await this.channel.receiveBytes(LONGEST_SILENCE_MS));
        this.#heard++;
        this.heardAt = Date.now();
        this.#state.notify();
      }
    } catch {
      clearInterval(heartbeat);
      this.#isCut = true;
      this.channel.pipe.close();
      this.yamux.close(new StreamError("unreachable"));
      this.#state.notify();
    }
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
