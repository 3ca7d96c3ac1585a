/** wicket's handshakes and letters, from the device's side. */

import { type Introduction, LABEL, type NoiseKey, type RemovalId, VERSION } from "../generated/protocol";
import { concat, type Random, transcript, utf8 } from "./bytes";
import type { Code } from "./code";
import type { NoiseSecret } from "./keys";
import { wellFormed } from "./messages";
import { type CipherClass, Handshake, type Session } from "./noise";
import { startSpake } from "./spake2";

export interface Joining {
  first: Uint8Array;
  /** The third message stakes one guess. Nothing about the host is proven until the session opens a message. */
  finish(reply: Uint8Array, introduction: Introduction): Promise<{ session: Session; third: Uint8Array }>;
}

export interface Dialling {
  first: Uint8Array;
  finish(reply: Uint8Array): Promise<Session>;
}

/** The channels that carry JSON messages. */
export type Purpose = "control" | "run";

export type Letter = { kind: "revoke"; devices: NoiseKey[] } | { kind: "sign_out"; id: RemovalId };

/** SPAKE2 rides in the first two messages, and its key is the PSK of the third. */
export async function startJoining(code: Code, key: NoiseSecret, random: Random): Promise<Joining> {
  const header = Uint8Array.of(VERSION, JOINER_DEVICE);
  const context = (label: string): Uint8Array => transcript(label, header, utf8(code.nameplate));
  const spake = startSpake(utf8(code.secret), context(LABEL.pairJoiner), context(LABEL.pairHost), random);
  const handshake = new Handshake("XXpsk3", key, context(LABEL.pair), random);
  return {
    first: concat(header, await handshake.write(spake.message)),
    async finish(reply, introduction) {
      handshake.setPsk(spake.finish(await handshake.read(reply)));
      const third = await handshake.write(utf8(JSON.stringify(introduction, wellFormed)));
      return { session: handshake.finish(), third };
    },
  };
}

export async function startDialling(
  key: NoiseSecret,
  host: Uint8Array,
  random: Random,
  purpose: Purpose = "control",
): Promise<Dialling> {
  const { first, handshake } = await startChannelHandshake(key, host, random, purpose);
  return {
    first,
    async finish(reply) {
      await handshake.read(reply);
      return handshake.finish();
    },
  };
}

export async function startChannelHandshake(
  key: NoiseSecret,
  host: Uint8Array,
  random: Random,
  purpose: keyof typeof PURPOSES,
  cipherClass?: CipherClass,
): Promise<{ first: Uint8Array; handshake: Handshake }> {
  const header = Uint8Array.of(VERSION, PURPOSES[purpose]);
  const handshake = new Handshake("IK", key, transcript(LABEL.channel, header), random, host, cipherClass);
  return { first: concat(header, await handshake.write(new Uint8Array())), handshake };
}

export async function sealLetter(
  letter: Letter,
  key: NoiseSecret,
  host: Uint8Array,
  random: Random,
): Promise<Uint8Array> {
  const header = Uint8Array.of(VERSION);
  const handshake = new Handshake("X", key, transcript(LABEL.letter, header), random, host);
  return concat(header, await handshake.write(utf8(JSON.stringify(letter))));
}

/** The one refusal that a host gives before the code is proven. No Noise message is this short. */
export function isRefusal(message: Uint8Array): boolean {
  return message.length === 1 && message[0] === 0;
}

const JOINER_DEVICE = 1;
const PURPOSES = { control: 1, app: 2, run: 4, appV2: 5 };
