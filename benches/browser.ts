/** How fast a mini app in Chromium downloads a large file over each carrier. Run it with `--mode measure`. */

import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Phone } from "../tests/apps/driver/phone";
import { type Carrier, World } from "../tests/support/world";

const SIZE = 100_000_000;
const ROUNDS = 5;

test("a download in Chromium", { timeout: 900_000 }, async () => {
  const world = new World();
  const film = join(world.folder("apps/films"), "film");
  writeFileSync(film, "");
  truncateSync(film, SIZE);
  await world.startRelay();
  const downloads = { relay: await openApp(world, "relay"), iroh: await openApp(world, "iroh") };

  const rates = { relay: [] as number[], iroh: [] as number[] };
  // In turns, so that whatever else the machine does falls on both.
  for (let round = 0; round < ROUNDS; round++) {
    for (const carrier of ["relay", "iroh"] as const) rates[carrier].push(await downloads[carrier]());
  }
  const lines = [
    `Chromium, wicket relay   ${describe(rates.relay)}`,
    `Chromium, iroh relay     ${describe(rates.iroh)}`,
    `  ratio                  ${(median(rates.iroh) / median(rates.relay)).toFixed(2)}`,
  ];
  process.stdout.write(`${lines.join("\n")}\n`);
});

/** Gives a function that downloads the file once, and says at how many MB/s. */
async function openApp(world: World, carrier: Carrier) {
  const host = await world.host({ name: carrier, carriers: [carrier], webUrl: world.relayUrl });
  await host.deploy("films", "Films");
  // Playwright would have every WebSocket message copied to it, which costs more than the download.
  const phone = await Phone.start(world, "chromium");
  await phone.goto((await host.offer()).link);
  for (const name of ["Pair", "Open inbox", "Apps", "Films"]) await phone.page.press(name);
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

function describe(rates: number[]) {
  const [middle, least, most] = [median(rates), Math.min(...rates), Math.max(...rates)].map((rate) => rate.toFixed(1));
  return `${middle} MB/s (median of ${ROUNDS}, ${least} to ${most})`;
}

function median(rates: number[]) {
  return rates.toSorted((one, other) => one - other)[rates.length >> 1] ?? 0;
}
