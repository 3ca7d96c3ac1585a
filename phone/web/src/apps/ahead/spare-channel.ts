/** An app channel that is dialled before an app is chosen. It has had its four round trips, and names no app yet. */

import type { KnownHost } from "../../client/keyring";
import { type Address, addressOf } from "../../client/transport/reach";
import type { HostId } from "../../generated/protocol";
import { AppChannel } from "../app-channel";

interface Spare {
  channel: Promise<AppChannel>;
  isV2: boolean;
  /** This phone's, which a new pairing changes. */
  publicKey: Uint8Array;
  /** On the wall clock, which also runs while the phone sleeps. */
  dialledAt: number;
  life: AbortController;
}

/** It is closed again unless an app takes it soon. */
export function dialAhead(host: KnownHost, isV2: boolean): void {
  const { id } = host.card;
  if (spares.has(id) || spares.size >= MAX_SPARES) return;
  const life = new AbortController();
  const channel = AppChannel.dial(addressOf(host), isV2, life.signal);
  const spare = { channel, isV2, publicKey: host.key.publicKey, dialledAt: Date.now(), life };
  spares.set(id, spare);
  const drop = (): void => {
    if (spares.get(id) !== spare) return;
    spares.delete(id);
    life.abort();
  };
  channel.catch(drop);
  setTimeout(drop, SPARE_LIFETIME_MS);
}

/** The host's spare channel if that is still good, and else a new one. `signal` closes it. */
export async function takeOrDial(address: Address, isV2: boolean, signal: AbortSignal): Promise<AppChannel> {
  const spare = spares.get(address.id);
  const fits = spare?.isV2 === isV2 && spare.publicKey === address.secret.publicKey;
  if (fits && Math.abs(Date.now() - spare.dialledAt) < SPARE_LIFETIME_MS && !signal.aborted) {
    spares.delete(address.id);
    signal.addEventListener("abort", () => spare.life.abort());
    const channel = await spare.channel;
    if (!channel.pipe.hasEnded) return channel;
  }
  return AppChannel.dial(address, isV2, signal);
}

const spares = new Map<HostId, Spare>();

/** Most people have one or two computers. */
const MAX_SPARES = 3;
/** A host waits ten seconds for the app's name. */
const SPARE_LIFETIME_MS = 8000;
