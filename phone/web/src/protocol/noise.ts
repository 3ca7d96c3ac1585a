/** The initiator's side of Noise IK, X and XXpsk3, with X25519 and SHA-256. */

import { chacha20poly1305 } from "@noble/ciphers/chacha.js";
import { hkdf } from "@noble/hashes/hkdf.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { type Bytes, concat, type Random, utf8, Violation } from "./bytes";
import { fromSecretBytes, type NoiseSecret } from "./keys";

/** One direction's key and nonce. */
export interface Cipher {
  seal(plaintext: Uint8Array, associated?: Uint8Array): Uint8Array | Promise<Uint8Array>;
  open(ciphertext: Uint8Array, associated?: Uint8Array): Uint8Array | Promise<Uint8Array>;
}

export interface CipherClass {
  readonly noiseName: string;
  new (key: Uint8Array): Cipher;
}

export class Handshake {
  readonly #key: NoiseSecret;
  readonly #ephemeral: NoiseSecret;
  readonly #usesPsk: boolean;
  /** The messages still to come, of which every other one is the responder's. */
  readonly #messages: Token[][];
  #chain: Uint8Array;
  #hash: Uint8Array;
  #cipher?: Cipher;
  #psk?: Uint8Array;
  #peer?: Uint8Array;
  #peerEphemeral?: Uint8Array;

  /** `peer` is the responder's static key, which IK and X know ahead. */
  constructor(
    pattern: keyof typeof PATTERNS,
    key: NoiseSecret,
    prologue: Uint8Array,
    random: Random,
    peer?: Uint8Array,
    private readonly cipherClass: CipherClass = ChaChaPoly,
  ) {
    const name = utf8(`Noise_${pattern}_25519_${cipherClass.noiseName}_SHA256`);
    this.#hash = name.length > KEY_LEN ? sha256(name) : concat(name, new Uint8Array(KEY_LEN - name.length));
    this.#chain = this.#hash;
    this.#key = key;
    this.#ephemeral = fromSecretBytes(random(KEY_LEN));
    this.#messages = [...PATTERNS[pattern]];
    this.#usesPsk = this.#messages.flat().includes("psk");
    this.#peer = peer;
    this.#mixHash(prologue);
    if (peer) this.#mixHash(peer);
  }

  setPsk(psk: Uint8Array): void {
    this.#psk = psk;
  }

  async write(payload: Uint8Array): Promise<Uint8Array> {
    const parts: Uint8Array[] = [];
    for (const token of present(this.#messages.shift())) {
      if (token === "e") parts.push(this.#mixEphemeral(this.#ephemeral.publicKey));
      else if (token === "s") parts.push(await this.#encrypt(this.#key.publicKey));
      else await this.#mixSecret(token);
    }
    return concat(...parts, await this.#encrypt(payload));
  }

  async read(message: Uint8Array): Promise<Uint8Array> {
    let offset = 0;
    const take = (length: number): Uint8Array => {
      offset += length;
      if (offset > message.length) throw new Violation("Malformed");
      return message.subarray(offset - length, offset);
    };
    for (const token of present(this.#messages.shift())) {
      if (token === "e") this.#peerEphemeral = this.#mixEphemeral(take(KEY_LEN));
      else if (token === "s") this.#peer = await this.#decrypt(take(KEY_LEN + TAG_LEN));
      else await this.#mixSecret(token);
    }
    return this.#decrypt(message.subarray(offset));
  }

  /** The keys of the two directions. */
  split(): { sending: Uint8Array; receiving: Uint8Array } {
    if (this.#messages.length > 0) throw new Violation("Malformed");
    const [sending, receiving] = derive(this.#chain, new Uint8Array());
    return { sending, receiving };
  }

  /** For a handshake with the default cipher. */
  finish(): Session {
    const { sending, receiving } = this.split();
    return new Session(present(this.#peer), new ChaChaPoly(sending), new ChaChaPoly(receiving));
  }

  async #mixSecret(token: Exclude<Token, "e" | "s">): Promise<void> {
    if (token === "psk") {
      const [chain, hashed, key] = derive(this.#chain, present(this.#psk));
      this.#chain = chain;
      this.#mixHash(hashed);
      this.#cipher = new this.cipherClass(key);
      return;
    }
    const own = token[0] === "e" ? this.#ephemeral : this.#key;
    this.#mixKey(await own.agree(present(token[1] === "e" ? this.#peerEphemeral : this.#peer)));
  }

  #mixEphemeral(key: Uint8Array): Uint8Array {
    this.#mixHash(key);
    if (this.#usesPsk) this.#mixKey(key);
    return key;
  }

  #mixKey(input: Uint8Array): void {
    const [chain, key] = derive(this.#chain, input);
    this.#chain = chain;
    this.#cipher = new this.cipherClass(key);
  }

  #mixHash(input: Uint8Array): void {
    this.#hash = sha256(concat(this.#hash, input));
  }

  // In each pattern there is a key before anything is encrypted, so nothing is ever sent in the clear.
  async #encrypt(plaintext: Uint8Array): Promise<Uint8Array> {
    const ciphertext = await present(this.#cipher).seal(plaintext, this.#hash);
    this.#mixHash(ciphertext);
    return ciphertext;
  }

  async #decrypt(ciphertext: Uint8Array): Promise<Uint8Array> {
    const plaintext = await present(this.#cipher).open(ciphertext, this.#hash);
    this.#mixHash(ciphertext);
    return plaintext;
  }
}

/** Both directions of an established connection. After one failed message every call fails. */
export class Session {
  #ciphers?: { sending: ChaChaPoly; receiving: ChaChaPoly };

  constructor(
    readonly peer: Uint8Array,
    sending: ChaChaPoly,
    receiving: ChaChaPoly,
  ) {
    this.#ciphers = { sending, receiving };
  }

  seal(plaintext: Uint8Array): Uint8Array {
    if (!this.#ciphers) throw new Violation("Decryption");
    return this.#ciphers.sending.seal(plaintext);
  }

  open(message: Uint8Array): Uint8Array {
    const ciphers = this.#ciphers;
    if (!ciphers) throw new Violation("Decryption");
    this.#ciphers = undefined;
    const plaintext = ciphers.receiving.open(message);
    this.#ciphers = ciphers;
    return plaintext;
  }
}

export class ChaChaPoly implements Cipher {
  static readonly noiseName = "ChaChaPoly";
  readonly #key: Uint8Array;
  #counter = 0n;

  constructor(key: Uint8Array) {
    this.#key = key;
  }

  seal(plaintext: Uint8Array, associated?: Uint8Array): Uint8Array {
    return chacha20poly1305(this.#key, this.#nextNonce(), associated).encrypt(plaintext);
  }

  open(ciphertext: Uint8Array, associated?: Uint8Array): Uint8Array {
    try {
      return chacha20poly1305(this.#key, this.#nextNonce(), associated).decrypt(ciphertext);
    } catch {
      throw new Violation("Decryption");
    }
  }

  #nextNonce(): Bytes {
    const nonce = new Uint8Array(12);
    new DataView(nonce.buffer).setBigUint64(4, this.#counter++, true);
    return nonce;
  }
}

/** Noise's HKDF is RFC 5869's, with the chaining key as salt and no info. */
function derive(chain: Uint8Array, input: Uint8Array): [Uint8Array, Uint8Array, Uint8Array] {
  const output = hkdf(sha256, input, chain, undefined, 3 * KEY_LEN);
  return [output.slice(0, KEY_LEN), output.slice(KEY_LEN, 2 * KEY_LEN), output.slice(2 * KEY_LEN)];
}

function present<T>(value: T | undefined): T {
  if (value === undefined) throw new Violation("Malformed");
  return value;
}

type Token = "e" | "s" | "ee" | "es" | "se" | "ss" | "psk";

const PATTERNS: Record<"IK" | "X" | "XXpsk3", Token[][]> = {
  IK: [
    ["e", "es", "s", "ss"],
    ["e", "ee", "se"],
  ],
  X: [["e", "es", "s", "ss"]],
  XXpsk3: [["e"], ["e", "ee", "s", "es"], ["s", "se", "psk"]],
};
const KEY_LEN = 32;
const TAG_LEN = 16;
