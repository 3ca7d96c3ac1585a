/** How fast a mini app in Chromium downloads a large file over each carrier. */

import { test } from "vitest";
import { figure, sized } from "../tests/support/report";
import { downloadInApp, UNLIMITED } from "../tests/support/web/download";
import { World } from "../tests/support/world";

const ROUNDS = sized(7, 1);

test("a download in Chromium", { timeout: 900_000 }, async () => {
  const world = new World();
  await world.startRelay(...UNLIMITED);

  const sides = { wicket: await downloadInApp(world, "relay"), "wicket over iroh": await downloadInApp(world, "iroh") };
  const rates = new Map(Object.keys(sides).map((name) => [name, [] as number[]]));
  // In turns, so that whatever else the machine does falls on both.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, side] of Object.entries(sides)) rates.get(name)?.push(await side());
  }
  for (const [name, all] of rates) figure("download in Chromium", name, "MB/s", all);
});
