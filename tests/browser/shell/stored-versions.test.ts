/** What each version of the web app stored, with its host's home. tests/released/freeze.test.ts makes the archives. */

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { button, card, inApp, newPhone, sees } from "../../support/browser";
import { FROZEN_RELAY, loadStorage } from "../../support/web/storage-dump";
import { Host, ROOT, World } from "../../support/world";

const FOLDER = join(ROOT, "tests/stored/browser");

test.for(readdirSync(FOLDER))("the phone in %s keeps all that it had", async (archive) => {
  const isFirstRelease = archive === "0.1.0.tar.gz";
  const world = new World();
  await world.spawn("tar", ["-xf", join(FOLDER, archive), "-C", world.dir]).all();
  const { at, storage } = JSON.parse(readFileSync(join(world.dir, "then.json"), "utf8"));
  // Grants, prompts and copies end, so everything runs on the day that they were made.
  const behind = Math.floor((Date.now() - at) / 1000);
  Object.assign(world.env, world.clockAhead(0), { FAKETIME: `-${behind}`, NO_FAKE_STAT: "1" });
  world.relayUrl = FROZEN_RELAY;
  await world.startRelay();
  const page = await newPhone();
  await page.context().grantPermissions(["notifications"]);
  await page.clock.setSystemTime(Date.now() - behind * 1000);
  await page.goto(`${FROZEN_RELAY}/v1/info`);
  await loadStorage(page, storage);

  await page.goto(FROZEN_RELAY);
  await sees(card(page, "make deploy"), "make deploy");
  await sees(page, "Revoking Lost is still pending");
  if (!isFirstRelease) await sees(page, "Stop not confirmed yet");
  await button(page, "Apps").tap();
  await button(page, "Notes").tap();
  if (!isFirstRelease) {
    await sees(inApp(page), "This is notes");
    expect(await inApp(page).evaluate(() => localStorage.getItem("draft"))).toBe("Buy tea");
    expect(await inApp(page).evaluate(async () => (await fetch("/.wicket/data/count")).text())).toBe("3");
  }

  const host = new Host(world, "laptop");
  await host.up();
  await sees(inApp(page), "This is notes");
  const devices = async () => (await host.run(["devices", "--all"]).all()).map((it) => `${it.name} ${it.state}`).sort();
  await expect.poll(devices).toEqual(["Lost revoked", "Pixel active"]);
  if (!isFirstRelease) {
    await expect.poll(() => host.run(["audit", "--kind", "stop"]).all()).toMatchObject([{ by: "Pixel" }]);
    const tablet = await host.pairNative();
    await expect.poll(() => tablet("get", "notes", "/.wicket/data/count").all()).toEqual([3]);
  }

  await page.goto(FROZEN_RELAY);
  const asker = host.ask("make docs");
  await button(card(page, "make docs"), "Allow").tap();
  expect(await asker.exit).toBe(0);
  await button(page, "Settings").tap();
  expect(await page.getByRole("switch", { name: "Notifications", exact: true }).isChecked()).toBe(true);
});
