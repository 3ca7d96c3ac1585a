/** How soon the web app opens a long run, against a short one, and how it scrolls through it. */

import type { Page } from "playwright-core";
import { test } from "vitest";
import { button, pairedPhone, sees } from "../tests/support/browser";
import { figure, judge, sized } from "../tests/support/report";
import { Follower, steps, words } from "../tests/support/web/follower";
import { frames, PIXELS_PER_FRAME } from "../tests/support/web/frames";
import { World } from "../tests/support/world";

const SIZES = [100, sized(10_000, 200)];
const ROUNDS = sized(9, 1);
const SLOWDOWN = 4;
const LAST_WORDS = "That was all.";

test("a run's page in Chromium", { timeout: 900_000 }, async () => {
  const host = await new World().host();
  const page = await pairedPhone(host);
  for (const size of SIZES) {
    const run = await Follower.start(host, `A run of ${size} events`);
    await run.append(...steps(size), words("last", LAST_WORDS));
  }
  await button(page, "Runs").tap();

  const times = SIZES.map(() => [] as number[]);
  // In turns, so that whatever else the machine does falls on both.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, size] of SIZES.entries()) {
      times[index]?.push(await open(page, size));
      await page.goBack();
    }
  }
  const [short = 0, long = 0] = SIZES.map((size, index) =>
    figure("opening a run's page", `${size} events`, "ms", times[index] ?? []),
  );
  judge("opening a long run's page", "a short one's", long / short, { atMost: 1.5 });

  const browser = await page.context().newCDPSession(page);
  for (const rate of [1, SLOWDOWN]) {
    await open(page, SIZES[1] ?? 0);
    await browser.send("Emulation.setCPUThrottlingRate", { rate });
    const gaps = await frames(page, -PIXELS_PER_FRAME);
    figure("frames, scrolling back through a run", `CPU slowed ${rate}x`, "ms", gaps);
    const perSecond = (1000 * gaps.length) / gaps.reduce((sum, gap) => sum + gap);
    // The display's 60 a second is the most that there can be, so this allows one dropped frame in 60.
    if (rate === 1) judge("frames a second, scrolling a run", "", perSecond, { atLeast: 59 });
    await page.goBack();
  }
});

/** From the tap on Open until the last words are painted. The reload first empties the page's memory of the run. */
async function open(page: Page, size: number) {
  await page.reload();
  const panel = page.getByRole("region").filter({ hasText: `A run of ${size} events` });
  await sees(panel, "Working");
  return button(panel, "Open").evaluate(async (target: HTMLElement, text) => {
    const began = performance.now();
    target.click();
    while (!document.querySelector(".conversation")?.textContent?.includes(text))
      await new Promise(requestAnimationFrame);
    await new Promise((painted) => setTimeout(painted));
    return performance.now() - began;
  }, LAST_WORDS);
}
