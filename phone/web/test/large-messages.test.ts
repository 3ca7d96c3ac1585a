import { createDecipheriv } from "node:crypto";
import { expect, onTestFinished, test, vi } from "vitest";
import { Cipher, Session } from "../src/protocol/noise";

const KEY = new Uint8Array(32).fill(7);

/** Node's own ChaCha20-Poly1305 in WebCrypto's place, or a WebCrypto that has none. */
function webCrypto(hasCipher: boolean) {
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(crypto.subtle, "importKey").mockImplementation(async () => {
    if (!hasCipher) throw new DOMException("", "NotSupportedError");
    return {} as CryptoKey;
  });
  return vi.spyOn(crypto.subtle, "decrypt").mockImplementation(async (algorithm, _, data) => {
    const [iv, bytes] = [(algorithm as AesGcmParams).iv as Uint8Array, data as Uint8Array];
    const cipher = createDecipheriv("chacha20-poly1305", KEY, iv, { authTagLength: 16 }).setAuthTag(bytes.slice(-16));
    return new Uint8Array(Buffer.concat([cipher.update(bytes.slice(0, -16)), cipher.final()])).buffer;
  });
}

test.for([true, false])(
  "large and small messages open in order, and none after a forged one (%s)",
  async (hasCipher) => {
    const [decrypt, host] = [webCrypto(hasCipher), new Cipher(KEY)];
    const session = new Session(KEY, new Cipher(KEY), new Cipher(KEY));
    for (const length of [5000, 3, 65_519, 0]) {
      const plaintext = new Uint8Array(length).fill(length);
      expect(await session.openLarge(host.seal(plaintext))).toEqual(plaintext);
    }
    expect(decrypt).toHaveBeenCalledTimes(hasCipher ? 2 : 0);
    await expect(session.openLarge(host.seal(new Uint8Array(5000)).fill(1, 9, 99))).rejects.toThrow("Decryption");
    await expect(session.openLarge(host.seal(new Uint8Array(5000)))).rejects.toThrow("Decryption");
    expect(() => session.seal(KEY)).toThrow("Decryption");
  },
);
