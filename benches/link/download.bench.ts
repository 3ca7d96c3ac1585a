/** A mini app's download in Chromium, beside the released build's. It is on loopback, since the link would cap both. */

import { test } from "vitest";
import { figure, judge } from "../../tests/support/report";
import { downloadInApp, UNLIMITED } from "../../tests/support/web/download";
import { BUILDS, ROUNDS, WorldOf } from "./setting";

// Alone, today's build is measured by the part `browser`.
test.skipIf(BUILDS.length < 2)("a download beside the released build's", { timeout: 900_000 }, async () => {
  const sides: (() => Promise<number>)[] = [];
  for (const binary of BUILDS) {
    const world = new WorldOf(binary);
    await world.startRelay(...UNLIMITED);
    sides.push(await downloadInApp(world, "relay"));
  }
  const rates = sides.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, download] of sides.entries()) rates[index]?.push(await download());
  }
  const [own = 0, released = 0] = rates.map((all, index) =>
    figure("download in Chromium", index === 0 ? "wicket" : "the released build", "MB/s", all),
  );
  judge("download in Chromium", "the released build", own / released, { atLeast: 3 });
});
