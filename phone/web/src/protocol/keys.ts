/** Noise keys, and what is derived from them. */

import { x25519 } from "@noble/curves/ed25519.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { LABEL, WORDS } from "../generated/protocol";
import { digest, transcript, utf8, Violation } from "./bytes";

/** An X25519 key whose secret half may be out of this program's reach. */
export interface NoiseSecret {
  publicKey: Uint8Array;
  /** Rejects a low-order key. */
  agree(peer: Uint8Array): Promise<Uint8Array>;
}

export function fromSecretBytes(secret: Uint8Array): NoiseSecret {
  return {
    publicKey: x25519.getPublicKey(secret),
    agree: async (peer) => {
      try {
        return x25519.getSharedSecret(secret, peer);
      } catch {
        throw new Violation("WeakKey");
      }
    },
  };
}

/** What the relay at `origin` knows this device by. The host derives the same one. */
export async function ticket(key: NoiseSecret, host: Uint8Array, origin: string): Promise<Uint8Array> {
  return hkdf(sha256, await key.agree(host), undefined, transcript(LABEL.ticket, utf8(origin)), 32);
}

export function checkWords(host: Uint8Array, device: Uint8Array): string {
  const words = WORDS.split(" ");
  return Array.from(digest(LABEL.checkWords, host, device).subarray(0, 4), (byte) => words[byte]).join(" ");
}
