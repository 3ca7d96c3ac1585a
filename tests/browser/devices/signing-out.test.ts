import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  allowAlways,
  button,
  newPhone,
  openDevices,
  openInbox,
  pairedPhone,
  progress,
  revoke,
  sees,
  stored,
} from "../../support/browser";
import { checkBoth } from "../../support/screens";
import { World } from "../../support/world";

async function signOut(page: Page) {
  await openDevices(page);
  await button(page, "Sign out…").tap();
  await button(page, "Sign out").tap();
}

/** Before and after a reload. */
async function keepsSaying(page: Page, text: string) {
  await sees(page, text);
  await expect.poll(() => stored(page, "hosts")).toEqual([]);
  await page.reload();
  await sees(page, text);
}

test("a confirmed sign-out stays one after a reload, also in a second tab", async () => {
  const page = await pairedPhone(await new World().host());
  const tab = await page.context().newPage();
  await tab.goto(page.url());
  await sees(tab, /^Connected$/);
  await signOut(page);
  await sees(tab, "This phone is signed out");
  await keepsSaying(page, "Your computers no longer let this phone connect");
  await checkBoth(page, "sign-out-confirmed");
});

test("a sign-out is not called confirmed while one linked computer is off", async () => {
  const world = new World();
  const [laptop, server] = [await world.host(), await world.host({ name: "server" })];
  await laptop.link(server, "api");
  const page = await pairedPhone(laptop, "Pixel", ["default", "server/api"]);
  await server.daemon?.stop();
  await signOut(page);
  await sees(page, "This phone is signed out");
  await keepsSaying(page, "Not every computer has confirmed the sign-out");
  expect(await page.getByText("no longer let").count()).toBe(0);
  await checkBoth(page, "sign-out-pending");
  await laptop.daemon?.stop();
  await server.up();
  await expect.poll(() => server.run(["devices", "--all"]).all()).toMatchObject([{ state: "revoked" }]);
});

test("a phone that is revoked after a sign-out that failed says that it was revoked", async () => {
  const world = new World();
  const host = await world.host();
  const page = await pairedPhone(host);
  await expect.poll(async () => (await stored(page, "hosts"))[0].devices).toHaveLength(1);
  await world.relay?.stop();
  await sees(page, "Can’t reach laptop");
  await signOut(page);
  await sees(page, "Not every computer could be told");
  await host.run(["revoke", "Pixel"]).all();
  await world.startRelay();
  await keepsSaying(page, "This phone was revoked");
});

test("after `revoke --all` a phone lists no fleets, offers no revoke, gives up its own, and pairs again by its name", async () => {
  const world = new World();
  const host = await world.host();
  await host.pairNative("Lost");
  const page = await pairedPhone(host, "Anna’s phone");
  await expect.poll(async () => (await stored(page, "hosts"))[0].devices).toHaveLength(2);
  await host.run(["rename", "Anna’s phone", "Kitchen"]).all();
  await openDevices(page);
  await sees(page, "Kitchen");
  await host.daemon?.stop();
  await host.run(["revoke", "--all"]).all();
  await revoke(page, "Lost");
  await host.up();
  await sees(page, "This phone was signed out of laptop");
  await sees(page, "so it can’t finish revoking");
  await checkBoth(page, "devices-shut-out");
  await button(page, "Dismiss").tap();
  expect(await page.locator("body").innerText()).not.toMatch(/default|Revok|Sign out…|days left/);
  await expect.poll(() => stored(page, "hosts")).toMatchObject([{ devices: [] }]);

  await page.goto("about:blank");
  await page.goto((await host.offer()).link);
  await button(page, "Pair").tap();
  await openInbox(page);
  expect(await host.run(["devices"]).all()).toContainEqual(
    expect.objectContaining({ name: "Kitchen", state: "active" }),
  );
});

test("the recovery page outlasts a reload without its secret, and the lost phone's rules are removed", async () => {
  const host = await new World().host();
  const lost = await pairedPhone(host, "Lost");
  const hook = host.hook("Bash", { command: "npm test" });
  await allowAlways(lost, "npm test");
  await hook.all();
  const [{ link }] = await host.run(["recovery"]).all();
  await host.daemon?.stop();
  const page = await newPhone();
  await page.goto(link);
  await button(page, "Sign out all my devices").tap();
  await sees(page, "A message is waiting");
  await page.reload();
  await sees(page, "Open your recovery link again");
  expect(await progress(page)).toEqual(["laptop Pending"]);
  await checkBoth(page, "recovery-reloaded");

  await host.up();
  await page.goto(link);
  await button(page, "Sign out all my devices").tap();
  await sees(page, "All devices are signed out");
  await page.reload();
  await sees(page, "All devices are signed out");
  const kept = await page.evaluate(async () => [location.href, history.state, await indexedDB.databases()]);
  expect(JSON.stringify(kept)).not.toContain(/recovery=([\w-]+)/.exec(link)?.[1]);
  expect(kept[2]).toEqual([]);

  await sees(page, "it also removes the rules");
  expect(JSON.stringify(await host.run(["policy"]).all())).not.toContain("npm test");
});
