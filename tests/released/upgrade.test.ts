/** What the released version stored, opened in place by today's. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { siblingSite } from "../apps/site";
import { button, card, inApp, newPhone, openInbox, pairAsGuest, sees, tiles } from "../support/browser";
import { PushService, shown } from "../support/push";
import { cachedFiles, shellIsReady } from "../support/shell";
import { linkAtName, phoneWithAuthenticator } from "../support/web/passkeys";
import { Host } from "../support/world";
import { deployFolder, expectNativeDownload, expectWebDownload, leaveApp, openApp, openTiles } from "./support/apps";
import { MixedWorld } from "./support/mixed-world";
import { expectNativeAnswers, pairNativeGuest, restart, states } from "./support/steps";

const LISTINGS = ["devices --all", "fleet list", "link list", "app list", "people", "passkey", "audit", "audit verify"];

test("two linked homes, the relay's data, native clients and a backup open whole", async () => {
  const world = new MixedWorld("released");
  const [laptop, server] = [await world.host(), await world.host({ name: "server" })];
  await laptop.link(server, "api");
  await deployFolder(laptop, "notes");
  const tablet = await laptop.pairNative("Tablet", "default", "server/api");
  const lost = await laptop.pairNative("Lost", "server/api");
  const guest = await pairNativeGuest(laptop, "Grandma", "Terminal");
  await laptop.share("notes", "Grandma");
  await expectNativeAnswers(tablet, server, "api");
  await expectNativeAnswers(tablet, laptop);
  await laptop.run(["policy", "add", "deny", "Bash(make clean)"]).all();
  const passphrase = ["--passphrase-file", join(world.dir, "passphrase")];
  writeFileSync(join(world.dir, "passphrase"), "correct horse battery");
  await laptop.run(["backup", "laptop.age", ...passphrase]).all();
  await server.daemon?.stop("SIGTERM");
  await laptop.run(["revoke", "Lost"]).all();
  const invitation = await world.routeFlags(["relay"]);
  // Killed, so today's version also has to recover the released one's log.
  await Promise.all([laptop.daemon?.stop(), world.relay?.stop()]);
  const listings = async () => {
    const all: object[] = [];
    for (const command of LISTINGS) all.push(await laptop.run(command.split(" ")).all());
    return all;
  };
  const before = await listings();

  Object.assign(world.mix, { relay: "current", laptop: "current", server: "current", phone: "current" });
  expect(await listings()).toMatchObject(before);
  await world.startRelay();
  await server.up();
  await expect.poll(() => states(server)).toMatchObject({ Lost: "revoked", Tablet: "active" });
  await laptop.up();
  await expect(lost("prompts").all()).rejects.toThrow("was revoked");
  await expectNativeAnswers(tablet, server, "api");
  await expectNativeDownload(guest, "notes");
  expect(await laptop.run(["devices", "rights", "Tablet"]).next()).toMatchObject({
    rights: { default: ["answer"], "server/api": ["answer"] },
  });
  await new Host(world, "invited").run(["init", ...invitation]).all();

  await laptop.daemon?.stop();
  const restored = new Host(world, "restored");
  await restored.run(["restore", "laptop.age", ...passphrase]).all();
  await restored.up();
  for (const command of ["link confirm server", "confirm Tablet"]) await restored.run(command.split(" ")).all();
  await expect.poll(() => states(restored)).toEqual({ Lost: "revoked", Tablet: "active", Terminal: "suspended" });
  await expectNativeAnswers(tablet, restored);
  expect(await restored.run(["policy", "check", "--command", "make clean"]).next()).toMatchObject({ verdict: "deny" });
});

test.for(["relay", "static site"])("a phone updates from a %s, and keeps all that it had", async (from) => {
  const world = new MixedWorld("released");
  const service = await PushService.start(world);
  const site = from === "relay" ? undefined : await siblingSite(world);
  const host = await world.host({ webUrl: site?.webUrl });
  await host.run(["notify", "trust", service.url]).all();
  await host.run(["away"]).all();
  await deployFolder(host, "notes");
  const { page, uses } = await phoneWithAuthenticator();
  await service.serve(page);
  await page.goto(site ? (await host.offer()).link : await linkAtName(host));
  await page.getByLabel("Name of this phone").fill("Pixel");
  await button(page, "Pair").tap();
  await page.getByLabel("Ask for it on").selectOption("all prompts");
  await button(page, "Set up a passkey").tap();
  await sees(page, "It’s asked for on");
  await switchNamed(page, "Notifications").tap();
  await openInbox(page);
  await button(page, "Settings").tap();
  await switchNamed(page, "Show the command on the lock screen").tap();
  await button(page, "Back to inbox").tap();
  await openTiles(page);
  await openApp(page, "notes");
  await storeInApp(page);
  await leaveApp(page);
  await button(page, "Back to inbox").tap();
  await shellIsReady(page);
  const guest = await newPhone();
  await pairAsGuest(guest, (await host.offerGuest("Grandma")).link);
  await host.share("notes", "Grandma");
  await openApp(guest, "notes");
  await storeInApp(guest);
  await leaveApp(guest);
  await shellIsReady(guest);
  const subscriptions = [...service.subscribers.keys()];

  Object.assign(world.mix, { relay: "current", laptop: "current", phone: "current" });
  await world.relay?.stop("SIGTERM");
  await world.startRelay();
  await restart(host);
  if (site) {
    const origins = site.neighbour.replace("neighbour", "app-{}");
    await host.run(["web", "export", world.folder("site"), "--web-url", site.webUrl, "--app-origins", origins]).all();
  }
  for (const phone of [page, guest]) await expectUpdate(phone);

  await button(page, "Settings").tap();
  const asker = host.ask("make docs");
  await expect.poll(() => shown(page)).toEqual([expect.stringContaining("make docs")]);
  expect(await switchNamed(page, "Show the command on the lock screen").isChecked()).toBe(true);
  expect([...service.subscribers.keys()]).toEqual(subscriptions);
  await button(page, "Back to inbox").tap();
  await button(card(page, "make docs"), "Allow").tap();
  expect([await asker.exit, await uses()]).toEqual([0, 1]);

  await openTiles(page);
  expect(await tiles(guest)).toEqual(["notes"]);
  for (const phone of [page, guest]) {
    await openApp(phone, "notes");
    expect(await readInApp(phone)).toEqual({ local: "kept", cookie: "draft=kept", databases: ["drafts"] });
    await expectWebDownload(phone);
  }
  expect(await states(host)).toEqual({ Pixel: "active", iPad: "active" });
});

/** Opens the web app again, as its owner would. That shows the cached version, which then replaces itself. */
async function expectUpdate(page: Page) {
  await page.reload();
  // Only today's version has this database.
  const databases = () =>
    page.evaluate(async () => (await indexedDB.databases()).map(({ name }) => name)).catch(() => []);
  await expect.poll(databases).toContain("wicket-copies");
  await expect.poll(() => cachedFiles(page)).toHaveLength(1);
}

function switchNamed(page: Page, name: string) {
  return page.getByRole("switch", { name, exact: true });
}

function storeInApp(page: Page) {
  return inApp(page).evaluate(async () => {
    localStorage.setItem("draft", "kept");
    Reflect.set(document, "cookie", "draft=kept; max-age=86400");
    await new Promise((done) => indexedDB.open("drafts").addEventListener("success", done));
    // A cookie goes to the host with the next request.
    await fetch("/.wicket/me");
  });
}

function readInApp(page: Page) {
  return inApp(page).evaluate(async () => ({
    local: localStorage.getItem("draft"),
    cookie: document.cookie,
    databases: (await indexedDB.databases()).flatMap(({ name = "" }) => (name.startsWith("wicket") ? [] : name)),
  }));
}
