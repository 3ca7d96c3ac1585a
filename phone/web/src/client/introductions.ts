/** The other hosts that a guest's host tells the phone of, because their apps are shared with that guest. */

import { MAX_HOSTS, type Signed } from "../generated/protocol";
import { openCard } from "../protocol/card";
import { isSameKey } from "./device-key";
import type { KnownHost } from "./keyring";

export interface Introductions {
  pin: { signed: Signed; known: KnownHost }[];
  forget: KnownHost[];
}

/** What follows from the teller's whole list. It has no say over hosts that it did not introduce. Throws on a bad card. */
export function introductions(teller: KnownHost, cards: Signed[], pinned: KnownHost[]): Introductions {
  const listed = new Map(cards.map((signed) => [signed.signer, { signed, card: openCard(signed) }]));
  const introducedBy = teller.card.id;
  // After pairing anew, the teller's hosts know the phone by its new key.
  const holds = ({ card, key }: KnownHost): boolean => listed.has(card.id) && isSameKey(key, teller.key);
  const forget = pinned.filter((host) => host.introducedBy === introducedBy && !holds(host));
  const kept = pinned.filter((host) => !forget.includes(host));
  // One limit for all tellers, since an introduced host may introduce more.
  const room = Math.max(0, MAX_HOSTS - kept.filter((host) => host.introducedBy).length);
  const fresh = [...listed.values()].filter(({ card }) => kept.every((host) => host.card.id !== card.id));
  const { key, guest } = teller;
  const pin = fresh.slice(0, room).map(({ signed, card }): Introductions["pin"][number] => ({
    signed,
    known: { card, key, linked: [introducedBy], devices: [], role: "guest", guest, apps: [], introducedBy },
  }));
  return { pin, forget };
}
