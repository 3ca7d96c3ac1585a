/** An app channel, as a stream of bytes in each direction. */

import { random } from "../client/transport/channel";
import type { Pipe } from "../client/transport/pipe";
import { type Address, dialWith } from "../client/transport/reach";
import { MAX_PLAINTEXT } from "../generated/protocol";
import { AesGcm } from "../protocol/aes-gcm";
import { ByteQueue } from "../protocol/byte-queue";
import { fromBase64Url } from "../protocol/bytes";
import { startChannelHandshake } from "../protocol/handshakes";
import { ChaChaPoly, type Cipher } from "../protocol/noise";

export class AppChannel {
  readonly #unsealed = new ByteQueue();
  #unsealedWrites = 0;
  #sealing?: Promise<void>;
  #failure?: unknown;

  /** Version 2 has the faster cipher. `signal` closes the channel. */
  static async dial(address: Address, isV2: boolean, signal: AbortSignal): Promise<AppChannel> {
    const [purpose, suite] = isV2 ? (["appV2", AesGcm] as const) : (["app", ChaChaPoly] as const);
    const { pipe, finished } = await dialWith(address, signal, async () => {
      const hostKey = fromBase64Url(address.noiseKey);
      const { first, handshake } = await startChannelHandshake(address.secret, hostKey, random, purpose, suite);
      const finish = async (reply: Uint8Array) => {
        await handshake.read(reply);
        return handshake.split();
      };
      return { first, finish };
    });
    return new AppChannel(pipe, new suite(finished.sending), new suite(finished.receiving));
  }

  constructor(
    readonly pipe: Pipe,
    private readonly sending: Cipher,
    private readonly receiving: Cipher,
  ) {}

  /** How many writes, or messages made of them, wait to be sent. */
  get backlog(): number {
    return this.#unsealedWrites + this.pipe.backlog;
  }

  /** Writes that follow each other at once share a Noise message. */
  send(bytes: Uint8Array): void {
    this.#unsealed.push(bytes);
    this.#unsealedWrites++;
    this.#sealing ??= Promise.resolve().then(() => this.#sealAll());
  }

  /** Resolves once the carrier has taken all that was written, or the channel has ended. */
  async drained(): Promise<void> {
    await this.#sealing;
    await this.pipe.drained();
  }

  /** One call at a time. After one failed message every call fails. */
  async receive(timeoutMs?: number): Promise<Uint8Array> {
    if (this.#failure) throw this.#failure;
    try {
      return await this.receiving.open(await this.pipe.receive(timeoutMs));
    } catch (error) {
      this.#failure = error;
      this.pipe.close();
      throw error;
    }
  }

  async #sealAll(): Promise<void> {
    try {
      while (this.#unsealed.length > 0) {
        const plaintext = this.#unsealed.take(Math.min(this.#unsealed.length, MAX_PLAINTEXT));
        if (this.#unsealed.length === 0) this.#unsealedWrites = 0;
        this.pipe.send(await this.sending.seal(plaintext));
      }
    } catch {
      this.pipe.close();
    }
    this.#sealing = undefined;
  }
}
