/** Back, reloads and an app's own link. */

import { describe, expect, test } from "vitest";
import { World } from "../support/world";
import { BROWSERS } from "./driver/engines";
import type { Frame } from "./driver/frame";
import { Phone } from "./driver/phone";
import { Notebook } from "./fixture/notebook";
import { openNotebook } from "./open-notebook";
import { choose, GUEST, SharedApps } from "./shared-apps";
import { siblingSite } from "./site";

const DEEP = "At /second?private=route#part.";
const LIST = "Your apps";

async function goDeep(app: Frame) {
  await app.press("Second");
  await app.press("Deeper");
  await app.sees(DEEP);
}

async function coldStart(phone: Phone, link: string) {
  await phone.goto("about:blank");
  await phone.goto(link);
}

describe.each(BROWSERS)("%s", (engine) => {
  test("the bar's Back goes back within the app, and then closes it", async () => {
    const { page, app } = await openNotebook(engine);
    await goDeep(app);
    await page.press("Back");
    await app.sees("At /second.");
    await page.press("Back");
    await app.sees("First page");
    await page.press("Back");
    await page.sees(LIST);
    await page.press("notebook");
    await app.sees("First page");
  });

  test("closing an app leaves none of its entries behind, and it starts afresh", async () => {
    const { phone, page, app } = await openNotebook(engine);
    await page.press("Back");
    await page.sees(LIST);
    await page.evaluate(() => history.replaceState({ isList: true }, ""));
    const isOnListsEntry = () => page.evaluate(() => history.state?.isList);
    for (const reloads of [false, true]) {
      await page.press("notebook");
      await app.sees("First page");
      await goDeep(app);
      if (reloads) await page.reload();
      await app.sees(DEEP);
      await page.press("More");
      await phone.screenshot("menu");
      await page.press("Close this app");
      await page.sees(LIST);
      expect(await isOnListsEntry()).toBe(true);
    }
  });

  test("reloads and a new deployment keep the route, and the web app's server never learns it", async () => {
    const world = new World();
    const { webUrl, asked } = await siblingSite(world);
    const shared = await SharedApps.start(engine, world, webUrl);
    const { phone, page, app } = await openNotebook(engine, { shared });
    await goDeep(app);
    await app.leave(() => choose(phone, "Reload"));
    await app.sees(DEEP);
    await page.press("Back");
    await app.sees("At /second.");
    await app.press("Deeper");

    await page.reload();
    await app.sees(DEEP);
    const next = await Notebook.start();
    await shared.deploy("notebook", next.url);
    // The first is the host's check that the new version answers.
    await expect.poll(() => next.requests.slice(0, 2)).toEqual(["GET /", "GET /second?private=route"]);
    await app.sees(DEEP);
    expect([await phone.url(), ...asked].join()).not.toMatch(/second|private/);

    // The earlier frames' entries would each swallow a press.
    await page.press("Back");
    await page.sees(LIST);
  });

  test("an app's link opens it on a cold start, waits for the computer, and explains when it cannot", async () => {
    const { shared, host, phone, page, app } = await openNotebook(engine);
    const link = await phone.url();
    await page.evaluate(() => {
      navigator.clipboard.writeText = async (text) => void Reflect.set(window, "copied", text);
    });
    await choose(phone, "Copy app link");
    await page.sees("App link copied");
    expect(await page.evaluate(() => Reflect.get(window, "copied"))).toBe(link);
    await coldStart(phone, link);
    await app.sees("First page");
    await page.press("Back");
    await page.sees(LIST);

    await host.daemon?.stop();
    await coldStart(phone, link);
    await page.sees("The computer is offline");
    await host.up();
    await app.sees("First page");
    await choose(phone, "Close this app");
    await page.sees(LIST);

    await host.run(["app", "unshare", "notebook", GUEST]).all();
    await page.sees("Nothing here yet");
    // If the page is left before it has stored the shorter list, the app opens from the old one and then closes.
    const explanation = async () => {
      await coldStart(phone, link);
      await page.sees(/isn’t shared with you/);
      return page.text();
    };
    await expect.poll(explanation).toContain("That app isn’t shared with you");
    await phone.screenshot("not-shared");

    // Shared while the phone was not listening.
    await phone.goto("about:blank");
    await shared.share("notebook");
    await host.daemon?.stop();
    await phone.goto(link);
    await page.sees("Looking for that app");
    await host.up();
    await app.sees("First page");

    const stranger = await Phone.start(shared.world, engine);
    await stranger.goto(link);
    await stranger.page.sees("This browser isn’t set up for this app");
    await stranger.screenshot("not-paired");
    await stranger.page.press("I have a code");
    await stranger.page.sees("the person who invited you");
  });

  test("a paired guest who taps their invitation again gets their apps", async () => {
    const { world, host } = await SharedApps.start(engine);
    const phone = await Phone.start(world, engine);
    const { page } = phone;
    const { link, desk } = await host.offerGuest(GUEST);
    await phone.goto(link);
    await page.press("Pair");
    await page.press("Show my apps");
    await desk.all();
    await coldStart(phone, link);
    await page.sees(LIST);

    // An old invitation that this phone has no record of.
    const other = await host.offerGuest(GUEST);
    await other.desk.stop("SIGINT");
    await coldStart(phone, other.link);
    await page.press("Pair");
    await page.sees("This phone is already set up");
    await phone.screenshot("already-set-up");
    await page.press("Show my apps");
    await page.sees(LIST);
  });
});
