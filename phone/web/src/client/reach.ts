/** The two ways to reach a host: a channel while it is online, and a letter at its relay at any time. */

import type { HostId, NoiseKey } from "../generated/protocol";
import { fromBase64Url } from "../protocol/bytes";
import { dialFrame, postFrame } from "../protocol/frames";
import { type Letter, type Purpose, sealLetter, startDialling } from "../protocol/handshakes";
import { type NoiseSecret, ticket } from "../protocol/keys";
import { Channel, random } from "./channel";
import { toNoiseSecret } from "./device-key";
import type { KnownHost } from "./keyring";
import { Cut, Pipe } from "./pipe";

export interface Address {
  id: HostId;
  noiseKey: NoiseKey;
  /** None if this version knows none of the host's routes. */
  relay?: string;
  /** The caller's own key there. */
  secret: NoiseSecret;
}

export function addressOf({ card, key }: KnownHost): Address {
  const relay = card.routes.find((route) => route.kind === "relay")?.origin;
  return { id: card.id, noiseKey: card.noise_key, relay, secret: toNoiseSecret(key) };
}

/** Opens a channel, which `signal` closes. */
export async function dial(address: Address, signal: AbortSignal, purpose: Purpose = "control"): Promise<Channel> {
  const { relay, hostKey, target } = await route(address);
  const dialling = await startDialling(address.secret, hostKey, random, purpose);
  signal.throwIfAborted();
  const pipe = new Pipe(relay, dialFrame(target, dialling.first));
  signal.addEventListener("abort", () => pipe.close());
  return new Channel(pipe, await dialling.finish(await pipe.receive()));
}

export type Posting = "posted" | "no_slot" | "failed";

/** Leaves a letter in place of this key's last. "posted" is only the relay's word, and confirms nothing. */
export async function post(address: Address, letter: Letter): Promise<Posting> {
  let pipe: Pipe | undefined;
  try {
    const { relay, hostKey, target } = await route(address);
    const sealed = await sealLetter(letter, address.secret, hostKey, random);
    pipe = new Pipe(relay, postFrame(target.host, target.ticket, sealed));
    await pipe.receive();
    return "failed";
  } catch (ending) {
    const why = ending instanceof Cut && ending.reason.why;
    return why === "posted" || why === "no_slot" ? why : "failed";
  } finally {
    pipe?.close();
  }
}

/** An earlier letter outlasts a failed try, but not its slot. */
export function stillMailed(outcome: Posting, wasMailed = false): boolean {
  return outcome === "posted" || (outcome === "failed" && wasMailed);
}

interface Route {
  relay: string;
  hostKey: Uint8Array;
  target: { host: Uint8Array; ticket: Uint8Array };
}

async function route({ id, noiseKey, relay, secret }: Address): Promise<Route> {
  if (!relay) throw new Cut({ why: "version" });
  const hostKey = fromBase64Url(noiseKey);
  return { relay, hostKey, target: { host: fromBase64Url(id), ticket: await ticket(secret, hostKey, relay) } };
}
