/** A mini app in Chromium that downloads a large file, for the benchmark. */

import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Phone } from "../../apps/driver/phone";
import { sized } from "../report";
import type { Carrier, World } from "../world";

const DOWNLOAD_SIZE = sized(100_000_000, 1_000_000);
/** The relay's flags. By default it would slow the download to 25 MB/s. */
export const UNLIMITED = ["address-bandwidth", "host-bandwidth"].flatMap((name) => ["--limit", `${name}=100000`]);

/** Gives a function that downloads the file once, and says at how many MB/s. */
export async function downloadInApp(world: World, carrier: Carrier) {
  const film = join(world.folder("apps/films"), "film.mp4");
  writeFileSync(film, "");
  truncateSync(film, DOWNLOAD_SIZE);
  const host = await world.host({ name: carrier, carriers: [carrier], webUrl: world.relayUrl });
  await host.deploy("films", "Films");
  // Playwright would have every WebSocket message copied to it, which costs more than the download.
  const phone = await Phone.start(world, "chromium");
  await phone.goto((await host.offer()).link);
  for (const name of ["Pair", "Open inbox", "Apps"]) await phone.page.press(name);
  await phone.page.press("Films");
  await phone.app.sees("This is films");
  return async () => {
    const { length, seconds } = await phone.app.evaluate(async () => {
      const began = performance.now();
      const reader = (await fetch("/film.mp4", { cache: "no-store" })).body?.getReader();
      let length = 0;
      for (let part = await reader?.read(); part?.value; part = await reader?.read()) length += part.value.length;
      return { length, seconds: (performance.now() - began) / 1000 };
    });
    expect(length).toBe(DOWNLOAD_SIZE);
    return DOWNLOAD_SIZE / 1e6 / seconds;
  };
}
