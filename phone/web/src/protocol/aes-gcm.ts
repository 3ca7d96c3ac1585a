/** Noise's AESGCM cipher, in WebCrypto. It is asynchronous, but runs in hardware and in constant time. */

import { type Bytes, Violation } from "./bytes";
import type { Cipher } from "./noise";

export class AesGcm implements Cipher {
  static readonly noiseName = "AESGCM";
  readonly #key: Promise<CryptoKey>;
  #counter = 0n;

  constructor(key: Uint8Array) {
    this.#key = crypto.subtle.importKey("raw", key as Bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
  }

  async seal(plaintext: Uint8Array, associated?: Uint8Array): Promise<Uint8Array> {
    const parameters = this.#nextParameters(associated);
    return new Uint8Array(await crypto.subtle.encrypt(parameters, await this.#key, plaintext as Bytes));
  }

  async open(ciphertext: Uint8Array, associated?: Uint8Array): Promise<Uint8Array> {
    const parameters = this.#nextParameters(associated);
    try {
      return new Uint8Array(await crypto.subtle.decrypt(parameters, await this.#key, ciphertext as Bytes));
    } catch {
      throw new Violation("Decryption");
    }
  }

  /** Called before any `await`, so that nonces follow the order of the calls. */
  #nextParameters(associated: Uint8Array = new Uint8Array()): AesGcmParams {
    const iv = new Uint8Array(12);
    // Noise counts in big-endian for this cipher, unlike for ChaCha20-Poly1305.
    new DataView(iv.buffer).setBigUint64(4, this.#counter++);
    return { name: "AES-GCM", iv, additionalData: associated as Bytes };
  }
}
