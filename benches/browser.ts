/** How fast a mini app in Chromium downloads a large file over each carrier. */

import { test } from "vitest";
import { Phone } from "../tests/apps/driver/phone";
import { figure, judge, sized } from "../tests/support/report";
import { DOWNLOAD_SIZE, downloadInApp, UNLIMITED } from "../tests/support/web/download";
import { World } from "../tests/support/world";

const ROUNDS = sized(7, 1);

test("a download in Chromium", { timeout: 900_000 }, async () => {
  const world = new World();
  await world.startRelay(...UNLIMITED);

  const blank = await Phone.start(world, "chromium");
  await blank.goto(`${world.relayUrl}/v1/health`);
  const sides = {
    wicket: await downloadInApp(world, "relay"),
    "the same, decrypting in script": await downloadInApp(world, "relay", hideCipher),
    "wicket over iroh": await downloadInApp(world, "iroh"),
    "WebCrypto's decryption": () => blank.page.evaluate(decrypt, DOWNLOAD_SIZE),
  };
  const rates = new Map(Object.keys(sides).map((name) => [name, [] as number[]]));
  // In turns, so that whatever else the machine does falls on all.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, side] of Object.entries(sides)) rates.get(name)?.push(await side());
  }
  const [own = 0, , , cipher = 0] = [...rates].map(([name, all]) => figure("download in Chromium", name, "MB/s", all));
  judge("download in Chromium", "its decryption", own / cipher, { atLeast: 0.5 });
});

/** Runs in the page, on whole Noise messages. */
async function decrypt(size: number) {
  const cipher = { name: "ChaCha20-Poly1305", iv: new Uint8Array(12) };
  const key = await crypto.subtle.importKey("raw-secret" as "raw", new Uint8Array(32), cipher, false, [
    "encrypt",
    "decrypt",
  ]);
  const [message, began] = [await crypto.subtle.encrypt(cipher, key, new Uint8Array(65_519)), performance.now()];
  for (let done = 0; done < size; ) done += (await crypto.subtle.decrypt(cipher, key, message)).byteLength;
  return size / 1000 / (performance.now() - began);
}

/** Runs in the page, which then is as in a browser whose WebCrypto has no ChaCha20-Poly1305. */
function hideCipher() {
  const importKey = crypto.subtle.importKey.bind(crypto.subtle) as (...all: unknown[]) => Promise<CryptoKey>;
  crypto.subtle.importKey = (...all: unknown[]) => (all[0] === "raw-secret" ? Promise.reject() : importKey(...all));
}
