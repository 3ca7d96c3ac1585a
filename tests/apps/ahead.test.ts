/** What wicket does while the list of apps is shown, so that an app opens sooner. */

import { describe, expect, test } from "vitest";
import { World } from "../support/world";
import { BROWSERS } from "./driver/engines";
import type { Phone } from "./driver/phone";
import { Fixture } from "./fixture/server";
import { READY } from "./fixture/steps";
import { choose, SharedApps } from "./shared-apps";
import { siblingSite } from "./site";
import { store, stored } from "./storage";

describe.each(BROWSERS)("%s", (engine) => {
  async function start(obeysHeaders: boolean) {
    const [world, fixture] = [new World(), await Fixture.start()];
    const { webUrl, asked } = await siblingSite(world, { obeysHeaders });
    const shared = await SharedApps.start(engine, world, webUrl);
    await shared.deploy("notes", fixture.url);
    const phone = await shared.pair();
    await phone.page.evaluate(() => {
      const said: unknown[] = [];
      Object.assign(window, { said });
      addEventListener("message", ({ data }) => said.push(data));
    });
    await shared.share("notes");
    return { shared, fixture, phone, asked };
  }

  /** Waits until boot pages have said this so often. A slow check is given up, and is repeated when the tab is shown. */
  async function hears({ page }: Phone, word: RegExp, times = 1) {
    await expect
      .poll(async () => {
        const said = await page.evaluate(() => Reflect.get(window, "said") as string[]);
        const isHeard = said.filter((it) => word.test(it)).length >= times;
        if (!isHeard) await page.evaluate(showAgainIfIdle);
        return isHeard;
      })
      .toBe(true);
  }

  test("a prepared app opens without its origin's server, and the next spare origin is another, empty one", async () => {
    const { shared, fixture, phone, asked } = await start(true);
    const { page, app } = phone;
    await hears(phone, /^checked$/);
    expect(asked).toContain("/wicket-wipe.txt");
    expect(fixture.requests).toEqual([]);
    asked.clear();
    await page.press("notes");
    await app.sees(READY);
    // The browser looks for a newer worker by itself.
    expect([...asked].filter((path) => path !== "/wicket-worker.js")).toEqual([]);

    const kept = await app.evaluate(store, "kept");
    await choose(phone, "Close this app");
    await shared.deploy("other", fixture.url);
    await shared.share("other");
    await hears(phone, /^checked$/, 2);
    await page.press("other");
    await app.sees(READY);
    expect(await app.evaluate(stored, "kept")).toEqual([]);
    await choose(phone, "Close this app");
    await page.press("notes");
    await app.sees(READY);
    expect(await app.evaluate(stored, "kept")).toEqual(kept.filter((kind) => kind !== "session"));
  });

  test("an origin that is served without its policy is never taken for checked", async () => {
    const { fixture, phone } = await start(false);
    // WebKit needs one of the headers to wipe an origin, and so gives up a step earlier.
    await hears(phone, /^not_(checked|wiped)$/);
    await phone.page.press("notes");
    await phone.page.sees("This app didn’t open");
    expect(fixture.requests).toEqual([]);
  });
});

/** Runs in the page. */
async function showAgainIfIdle() {
  if ((await navigator.locks.query()).held?.length) return;
  for (const hidden of [true, false]) {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
}
