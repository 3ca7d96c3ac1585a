/** The two ways to reach a host: a channel while it is online, and a letter at its wicket relays at any time. */

import type { HostId, NoiseKey } from "../../generated/protocol";
import { fromBase64Url } from "../../protocol/bytes";
import { postFrame } from "../../protocol/frames";
import { type Letter, type Purpose, sealLetter, startDialling } from "../../protocol/handshakes";
import { type NoiseSecret, ticket } from "../../protocol/keys";
import { type Routes, relaysOf, routesOf } from "../../protocol/routes";
import { toNoiseSecret } from "../device-key";
import type { KnownHost } from "../keyring";
import { Channel, random } from "./channel";
import { ConnectionError, type Pipe } from "./pipe";
import { type Opening, race, type Winner } from "./race";
import { RelayPipe } from "./relay-pipe";

export interface Address extends Routes {
  id: HostId;
  noiseKey: NoiseKey;
  /** The caller's own key there. */
  secret: NoiseSecret;
}

export function addressOf({ card, key }: KnownHost): Address {
  return { id: card.id, noiseKey: card.noise_key, ...routesOf(card), secret: toNoiseSecret(key) };
}

/** Opens a channel, which `signal` closes. */
export async function dial(address: Address, signal: AbortSignal, purpose: Purpose = "control"): Promise<Channel> {
  const start = () => startDialling(address.secret, fromBase64Url(address.noiseKey), random, purpose);
  const { pipe, finished } = await dialWith(address, signal, start);
  return new Channel(pipe, finished);
}

/** Runs a handshake from `start` on each of the host's routes, until one finishes. */
export function dialWith<T>(
  address: Address,
  signal: AbortSignal,
  start: () => Promise<Omit<Opening<T>, "target">>,
): Promise<Winner<T>> {
  return race(address, async (origin) => ({ target: await targetAt(origin, address), ...(await start()) }), signal);
}

export type Posting = "posted" | "no_slot" | "failed";

/** Leaves a letter at each relay, replacing this key's last. "posted" means that a relay took it, not the host. */
export function post(address: Address, letter: Letter): Promise<Posting> {
  // One that hangs must not hold up the next letter.
  return new Promise((resolve) => {
    const posts = relaysOf(address).map((relay) => postAt(relay, address, letter));
    for (const each of posts) void each.then((outcome) => outcome === "posted" && resolve(outcome));
    void Promise.all(posts).then((all) => resolve(all.length > 0 && !all.includes("failed") ? "no_slot" : "failed"));
  });
}

async function postAt(relay: string, address: Address, letter: Letter): Promise<Posting> {
  let pipe: Pipe | undefined;
  try {
    const target = await targetAt(relay, address);
    const sealed = await sealLetter(letter, address.secret, fromBase64Url(address.noiseKey), random);
    pipe = new RelayPipe(relay, postFrame(target.host, target.ticket, sealed));
    await pipe.receive();
    return "failed";
  } catch (ending) {
    const why = ending instanceof ConnectionError && ending.reason.why;
    return why === "posted" || why === "no_slot" ? why : "failed";
  } finally {
    pipe?.close();
  }
}

/** Whether a letter waits at the relay. An earlier letter survives a failed post, unless its mailbox is gone. */
export function stillMailed(outcome: Posting, wasMailed = false): boolean {
  return outcome === "posted" || (outcome === "failed" && wasMailed);
}

async function targetAt(origin: string, address: Address): Promise<{ host: Uint8Array; ticket: Uint8Array }> {
  const { id, noiseKey, secret } = address;
  return { host: fromBase64Url(id), ticket: await ticket(secret, fromBase64Url(noiseKey), origin) };
}
