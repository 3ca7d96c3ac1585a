/** How fast a mini app in Chromium downloads a large file over each carrier. */

import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Phone } from "../tests/apps/driver/phone";
import { figure, judge, sized } from "../tests/support/report";
import { type Carrier, World } from "../tests/support/world";

const SIZE = sized(100_000_000, 1_000_000);
const ROUNDS = sized(7, 1);

test("a download in Chromium", { timeout: 900_000 }, async () => {
  const world = new World();
  const film = join(world.folder("apps/films"), "film");
  writeFileSync(film, "");
  truncateSync(film, SIZE);
  await world.startRelay();

  const blank = await Phone.start(world, "chromium");
  await blank.goto(`${world.relayUrl}/v1/health`);
  const sides = {
    wicket: await openApp(world, "relay"),
    "the same, decrypting in script": await openApp(world, "relay", false),
    "wicket over iroh": await openApp(world, "iroh"),
    "WebCrypto's decryption": () => blank.page.evaluate(decrypt, SIZE),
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

/** Gives a function that downloads the file once, and says at how many MB/s. */
async function openApp(world: World, carrier: Carrier, hasCipher = true) {
  const host = await world.host({ name: `${carrier}-${hasCipher}`, carriers: [carrier], webUrl: world.relayUrl });
  await host.deploy("films", "Films", { manifest: 'public = ["."]' });
  // Playwright would have every WebSocket message copied to it, which costs more than the download.
  const phone = await Phone.start(world, "chromium");
  await phone.goto((await host.offer()).link);
  for (const name of ["Pair", "Open inbox", "Apps"]) await phone.page.press(name);
  if (!hasCipher) await phone.page.evaluate(hideCipher);
  await phone.page.press("Films");
  await phone.app.sees("This is films");
  return async () => {
    const { length, seconds } = await phone.app.evaluate(async () => {
      const began = performance.now();
      const reader = (await fetch("/film", { cache: "no-store" })).body?.getReader();
      let length = 0;
      for (let part = await reader?.read(); part?.value; part = await reader?.read()) length += part.value.length;
      return { length, seconds: (performance.now() - began) / 1000 };
    });
    expect(length).toBe(SIZE);
    return SIZE / 1e6 / seconds;
  };
}
