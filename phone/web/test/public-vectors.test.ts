/** Other people's vectors, from the folder that WICKET_VECTORS names. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { bytesToHex as hex, hexToBytes as unhex } from "@noble/hashes/utils.js";
import { describe, expect, test } from "vitest";
import { concat } from "../src/protocol/bytes";
import { fromSecretBytes } from "../src/protocol/keys";
import { Handshake } from "../src/protocol/noise";
import { startSpake } from "../src/protocol/spake2";

const folder = process.env.WICKET_VECTORS ?? "";
const load = (name: string) => JSON.parse(readFileSync(join(folder, name), "utf8"));

describe.skipIf(!folder)("public vectors", () => {
  test.for([
    ["IK", 2],
    ["XXpsk3", 3],
  ] as const)("Noise %s", async ([pattern, handshakeLength]) => {
    const vector = load("noise.json").vectors.find(
      (one) => one.protocol_name === `Noise_${pattern}_25519_ChaChaPoly_SHA256`,
    );
    const key = fromSecretBytes(unhex(vector.init_static));
    const peer = vector.init_remote_static && unhex(vector.init_remote_static);
    const handshake = new Handshake(
      pattern,
      key,
      unhex(vector.init_prologue),
      () => unhex(vector.init_ephemeral),
      peer,
    );
    if (vector.init_psks) handshake.setPsk(unhex(vector.init_psks[0]));

    const messages = [...vector.messages.entries()];
    for (const [index, { payload, ciphertext }] of messages.slice(0, handshakeLength)) {
      if (index % 2) expect(hex(await handshake.read(unhex(ciphertext)))).toBe(payload);
      else expect(hex(await handshake.write(unhex(payload)))).toBe(ciphertext);
    }
    const session = handshake.finish();
    for (const [index, { payload, ciphertext }] of messages.slice(handshakeLength)) {
      if (index % 2) expect(hex(session.open(unhex(ciphertext)))).toBe(payload);
      else expect(hex(session.seal(unhex(payload)))).toBe(ciphertext);
    }
    expect.assertions(6);
  });

  test("Noise X", async () => {
    const vector = load("noise.json").vectors.find((one) => one.protocol_name === "Noise_X_25519_ChaChaPoly_SHA256");
    const [key, peer] = [fromSecretBytes(unhex(vector.init_static)), unhex(vector.init_remote_static)];
    const handshake = new Handshake("X", key, unhex(vector.init_prologue), () => unhex(vector.init_ephemeral), peer);
    expect(hex(await handshake.write(unhex(vector.messages[0].payload)))).toBe(vector.messages[0].ciphertext);
  });

  test("SPAKE2", () => {
    const vector = load("spake2-ed25519.json").asymmetric;
    const scalar = () => concat(unhex(vector.scalar_a), new Uint8Array(32));
    const spake = startSpake(unhex(vector.password), unhex(vector.id_a), unhex(vector.id_b), scalar);
    expect(hex(spake.message)).toBe(vector.message_a);
    expect(hex(spake.finish(unhex(vector.message_b)))).toBe(vector.key);
    expect(() => spake.finish(unhex(vector.message_a)), "its own message, reflected").toThrow("Malformed");
  });
});
