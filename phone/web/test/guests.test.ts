import { ed25519 } from "@noble/curves/ed25519.js";
import { expect, test } from "vitest";
import type { StoredKey } from "../src/client/device-key";
import { introductions } from "../src/client/introductions";
import type { KnownHost } from "../src/client/keyring";
import { LABEL, MAX_APPS, MAX_HOSTS, MAX_ICON, type Signed } from "../src/generated/protocol";
import { toBase64Url, transcript, utf8 } from "../src/protocol/bytes";
import { openCard } from "../src/protocol/card";
import { fromHost, parseJson } from "../src/protocol/schemas";

function signedCard(seed: number): Signed {
  const secret = new Uint8Array(32).fill(seed);
  const key = ed25519.getPublicKey(secret);
  const id = toBase64Url(key);
  const body = JSON.stringify({ id, name: `host ${seed}`, noise_key: id, iroh_id: id, routes: [], serial: 1 });
  return { signer: id, body, signature: toBase64Url(ed25519.sign(transcript(LABEL.card, key, utf8(body)), secret)) };
}

function known(seed: number, keySeed: number, introducer?: KnownHost): KnownHost {
  const key = { publicKey: new Uint8Array(32).fill(keySeed) } as StoredKey;
  const card = openCard(signedCard(seed));
  return { card, key, linked: [], devices: [], role: "guest", apps: [], introducedBy: introducer?.card.id };
}

const teller = known(1, 1);

test("an introduced host is a guest's, with the teller's key and the teller to speak for it", () => {
  const { pin } = introductions(teller, [signedCard(2), signedCard(2)], [teller]);
  expect(pin).toMatchObject([{ known: { key: teller.key, linked: [teller.card.id], role: "guest" } }]);
  expect(() => introductions(teller, [{ ...signedCard(2), body: signedCard(3).body }], [teller])).toThrow();
});

test("a teller changes and forgets only the hosts that it introduced", () => {
  const paired = known(2, 2);
  const [its, others] = [known(3, 1, teller), known(4, 2, paired)];
  const pinned = [teller, paired, its, others];
  expect(introductions(teller, [1, 2, 3, 4].map(signedCard), pinned)).toEqual({ pin: [], forget: [] });
  expect(introductions(teller, [], pinned)).toEqual({ pin: [], forget: [its] });
  const renewed = known(1, 9);
  expect(introductions(renewed, [signedCard(3)], [renewed, its])).toMatchObject({
    pin: [{ known: { key: renewed.key } }],
    forget: [its],
  });
});

test("all tellers together introduce only so many hosts", () => {
  const earlier = Array.from({ length: MAX_HOSTS - 1 }, (_, index) => known(10 + index, 2, known(2, 2)));
  expect(introductions(teller, [3, 4].map(signedCard), [teller, ...earlier]).pin).toHaveLength(1);
});

test("a list of apps is bounded, and shows only images that it holds itself", () => {
  const app = { name: "a", id: "1", version: "1", title: "A", icon: null, access: "later", network: [] };
  const parse = (apps: object[]) => parseJson(fromHost, JSON.stringify({ kind: "apps", apps }));
  expect(parse([app])).toMatchObject({ apps: [{ access: "view" }] });
  expect(parse(Array(MAX_APPS).fill(app)).kind).toBe("apps");
  expect(() => parse(Array(MAX_APPS + 1).fill(app))).toThrow();

  const embedded = (type: string, size: number) => `data:${type};base64,${Buffer.alloc(size).toString("base64")}`;
  for (const [url, kind] of [
    [embedded("image/svg+xml", MAX_ICON), "image"],
    [embedded("image/png", MAX_ICON + 64), "unknown"],
    [embedded("text/html", 8), "unknown"],
    ["https://example.test/icon.png", "unknown"],
  ]) {
    expect(parse([{ ...app, icon: { kind: "image", url } }])).toMatchObject({ apps: [{ icon: { kind } }] });
  }
});
