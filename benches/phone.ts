/** How soon the web app shows a prompt on a slow phone, and how it scrolls a full inbox. */

import { setTimeout } from "node:timers/promises";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { HEARTBEAT_MS } from "../phone/web/src/generated/protocol";
import { card, pairedPhone, sees } from "../tests/support/browser";
import { raiseAll } from "../tests/support/crowd";
import { figure, judge, sized } from "../tests/support/report";
import { FRAMES, frames, PIXELS_PER_FRAME } from "../tests/support/web/frames";
import { World } from "../tests/support/world";

const SLOWDOWN = 4;
const ROUNDS = sized(5, 1);
const PROMPTS = sized(500, 10);

test("the inbox in Chromium", { timeout: 900_000 }, async () => {
  const host = await new World().host();
  const page = await pairedPhone(host);
  const browser = await page.context().newCDPSession(page);
  const slowBy = (rate: number) => browser.send("Emulation.setCPUThrottlingRate", { rate });
  await page.addInitScript(markFirstPrompt);
  const actions = Array.from({ length: PROMPTS }, (_, number) => sample(number));

  await slowBy(SLOWDOWN);
  await raiseAll(host, actions.slice(0, 1));
  figure(`first prompt, CPU slowed ${SLOWDOWN}x`, "of 1", "ms", await firstPrompt(page));
  await raiseAll(host, actions.slice(1));
  figure(`first prompt, CPU slowed ${SLOWDOWN}x`, `of ${PROMPTS}`, "ms", await firstPrompt(page));
  await sees(page, `${PROMPTS} waiting`);

  await browser.send("Performance.enable", { timeDomain: "threadTicks" });
  const busy = async () =>
    (await browser.send("Performance.getMetrics")).metrics.find(({ name }) => name === "TaskDuration")?.value ?? 0;
  const scroll = async (way: string, step: number, rate: number) => {
    await slowBy(rate);
    const before = await busy();
    figure(`frames, scrolling ${way}`, `CPU slowed ${rate}x`, "ms", await frames(page, step));
    // Other work on the machine stretches frames, but hardly this.
    if (rate === 1) figure("the page's CPU for each", way, "ms", [(((await busy()) - before) * 1000) / FRAMES]);
  };

  for (const rate of [SLOWDOWN, 1]) {
    await scroll("up from the oldest", -PIXELS_PER_FRAME, rate);
    await page.reload();
    await sees(page, `${PROMPTS} waiting`);
  }
  await page.waitForFunction(
    () => {
      document.querySelector("main")?.scrollBy(0, -innerHeight);
      return !document.querySelector(".rest");
    },
    undefined,
    { timeout: 300_000 },
  );
  await card(page, `task ${PROMPTS - 1}`).waitFor();
  for (const rate of [SLOWDOWN, 1]) await scroll("down from the newest", PIXELS_PER_FRAME, rate);
});

test("an idle phone's traffic", { timeout: 200_000 }, async () => {
  const page = await pairedPhone(await new World().host());
  let bytes = 0;
  page.on("websocket", (socket) => {
    for (const way of ["framesent", "framereceived"] as const) {
      socket.on(way as "framesent", ({ payload }) => {
        bytes += payload.length;
      });
    }
  });
  await page.reload();
  await sees(page, "Connected, no prompts");
  // Whole rounds of heartbeats, from a point between two.
  await setTimeout(sized(5000, 0));
  const [before, span] = [bytes, sized(2 * HEARTBEAT_MS, 1)];
  await setTimeout(span);
  expect(before).toBeGreaterThan(0);
  judge("an idle phone's kB an hour", "", ((bytes - before) * 3600) / span, { atMost: 20 });
});

function sample(number: number) {
  const task = `task ${number}`;
  const diff = `@@ -1,3 +1,3 @@\n // ${task}\n-  return sum + SHIPPING;\n+  return sum + TAX;\n }\n`;
  if (number % 5 === 1) return { kind: "edit", path: "src/cart.js", creates: false, diff };
  if (number % 5 === 2) return { kind: "plan", plan: `# ${task}\n\n1. Add the **table**.\n2. Run \`npm test\`.` };
  return { kind: "command", command: `npm run ${task}` };
}

/** Runs in the page. A task that is queued from a frame's callback runs once that frame is painted. */
function markFirstPrompt() {
  const look = () =>
    document.querySelector(".card:not(.stale)")
      ? window.setTimeout(() => performance.mark("prompt"))
      : requestAnimationFrame(look);
  look();
}

/** From the start of a reload, so with the script's loading, the keys' and the handshake. */
async function firstPrompt(page: Page) {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    await page.reload();
    const marked = await page.waitForFunction(() => performance.getEntriesByName("prompt")[0]?.startTime);
    times.push(Number(await marked.jsonValue()));
  }
  return times;
}
