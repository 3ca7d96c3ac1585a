/** Messages over an established Noise session. */

import type { FromDevice, PairFromDevice, ToRun } from "../../generated/protocol";
import type { Random } from "../../protocol/bytes";
import { encodeMessage, MessageReader } from "../../protocol/messages";
import type { Session } from "../../protocol/noise";
import { parseJson, type Schema } from "../../protocol/schemas";
import type { Pipe } from "./pipe";

export const random: Random = (length) => crypto.getRandomValues(new Uint8Array(length));

export class Channel {
  readonly #reader = new MessageReader();

  /** `first` is a message that has already been taken from the pipe. */
  constructor(
    readonly pipe: Pipe,
    readonly session: Session,
    first?: Uint8Array,
  ) {
    if (first) this.#reader.push(session.open(first));
  }

  send(message: FromDevice | PairFromDevice | ToRun): void {
    for (const piece of encodeMessage(message)) this.pipe.send(this.session.seal(piece));
  }

  async receive<T>(schema: Schema<T>, timeoutMs?: number): Promise<T> {
    for (;;) {
      const json = this.#reader.next();
      if (json !== undefined) return parseJson(schema, json);
      this.#reader.push(this.session.open(await this.pipe.receive(timeoutMs)));
    }
  }
}
