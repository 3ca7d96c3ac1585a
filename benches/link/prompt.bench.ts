/** How soon a prompt can be answered after a tap on its notification, on the link and with a slow CPU. */

import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { figure, judge, sized } from "../../tests/support/report";
import { BUILDS, ROUNDS, Setting } from "./setting";

const SLOWDOWN = sized(4, 1);

test("a notification's tap on the link", { timeout: 900_000 }, async () => {
  const sides: (() => Promise<Times>)[] = [];
  for (const binary of BUILDS) sides.push(await prepare(binary));
  const times = sides.map((): Times[] => []);
  // The first load after pairing fills the browser's caches of compiled code, as an earlier prompt would have.
  for (let round = -sized(2, 0); round < ROUNDS; round++) {
    for (const [index, tap] of sides.entries()) {
      const taken = await tap();
      if (round >= 0) times[index]?.push(taken);
    }
  }
  for (const [moment, measure] of Object.entries(MEASURES) as [keyof Times, string][]) {
    const [own = 0, released] = times.map((all, index) => {
      const samples = all.map((each) => each[moment]);
      return figure(measure, index === 0 ? "wicket" : "the released build", "ms", samples);
    });
    if (released && moment === "armed") judge(measure, "the released build", own / released, { atMost: 0.5 });
  }
});

/** From the start of the navigation. */
interface Times {
  painted: number;
  armed: number;
}

const MEASURES = { painted: "a tap, until its prompt is painted", armed: "a tap, until it can be answered" };

/** Gives a function that raises a new prompt, loads its notification's address into a blank tab, and allows it. */
async function prepare(binary: string) {
  const setting = await Setting.start(binary);
  const [phone, watcher] = [await setting.pairedPhone(), await setting.host.pairNative()];
  await phone.devtools("Page.addScriptToEvaluateOnNewDocument", { source: `(${watchPrompt})()` });
  await setting.putAway(phone);
  await phone.devtools("Emulation.setCPUThrottlingRate", { rate: SLOWDOWN });
  return async () => {
    const asker = setting.host.ask("cargo test");
    const listing = watcher("prompts", "--wait");
    const { id } = await listing.next();
    await listing.stop();
    await phone.devtools("Page.navigate", { url: `${setting.url}/#prompt=${id}` });
    // The page allows the prompt by itself, so that no driver's command runs in it meanwhile.
    expect(await asker.exit).toBe(0);
    const times = await phone.page.evaluate(() => Reflect.get(window, "times") as Times);
    // It stores that nothing is waiting, so that the next prompt is the only one.
    await setTimeout(sized(1000, 0));
    await setting.putAway(phone);
    return times;
  };
}

/** Runs in the page. Allow takes a press only once it has been in its place for a moment. */
function watchPrompt() {
  const times: Partial<Times> = {};
  Object.assign(window, { times });
  let isDrawn = false;
  new MutationObserver((_, observer) => {
    const allow = document.querySelector<HTMLElement>(".card:not(.stale) button.primary");
    const notePaint = () => {
      times.painted = performance.now();
    };
    if (allow && !isDrawn) requestAnimationFrame(() => window.setTimeout(notePaint));
    isDrawn ||= allow !== null;
    if (allow?.ariaDisabled !== "false") return;
    times.armed = performance.now();
    observer.disconnect();
    allow.click();
  }).observe(document, { subtree: true, childList: true, attributeFilter: ["class", "aria-disabled"] });
}
