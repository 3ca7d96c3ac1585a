/** Side A of SPAKE2 over Ed25519, in the flavour of magic-wormhole and RustCrypto's `spake2`. */

import { ed25519 } from "@noble/curves/ed25519.js";
import { bytesToNumberBE, bytesToNumberLE } from "@noble/curves/utils.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { concat, type Random, utf8, Violation } from "./bytes";

export interface Spake {
  message: Uint8Array;
  /** Gives the shared key, which matches side B's only if the passwords do. */
  finish(reply: Uint8Array): Uint8Array;
}

export function startSpake(password: Uint8Array, idA: Uint8Array, idB: Uint8Array, random: Random): Spake {
  const blind = bytesToNumberBE(hkdf(sha256, password, undefined, utf8("SPAKE2 pw"), 48)) % Point.Fn.ORDER;
  const secret = bytesToNumberLE(random(64)) % Point.Fn.ORDER;
  const own = Point.BASE.multiply(secret).add(Point.fromHex(M).multiply(blind)).toBytes();
  return {
    message: concat(utf8("A"), own),
    finish(reply) {
      const theirs = reply.subarray(1);
      if (reply[0] !== SIDE_B) throw new Violation("Malformed");
      const shared = decode(theirs).subtract(Point.fromHex(N).multiply(blind)).multiply(secret);
      return sha256(concat(sha256(password), sha256(idA), sha256(idB), own, theirs, shared.toBytes()));
    },
  };
}

function decode(bytes: Uint8Array): InstanceType<typeof Point> {
  try {
    return Point.fromBytes(bytes);
  } catch {
    throw new Violation("Malformed");
  }
}

const { Point } = ed25519;
const SIDE_B = 0x42;
/** The two points whose logarithms nobody knows. */
const M = "15cfd18e385952982b6a8f8c7854963b58e34388c8e6dae891db756481a02312";
const N = "f04f2e7eb734b2a8f8b472eaf9c3c632576ac64aea650b496a8a20ff00e583c3";
