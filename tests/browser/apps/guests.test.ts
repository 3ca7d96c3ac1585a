import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import {
  button,
  inApp,
  newPhone,
  openDevices,
  pairAsGuest,
  pairedPhone,
  revoke,
  sees,
  stored,
  tiles,
} from "../../support/browser";
import { OWNERS_WORDS, watchedPhone } from "../../support/guests";
import { serveExportedApp } from "../../support/servers";
import { type Host, World } from "../../support/world";

/** Grandma's phone, with one app shared. */
async function grandma(host: Host) {
  const page = await watchedPhone();
  await host.deploy("photos", "Photos");
  await pairAsGuest(page, (await host.offerGuest("Grandma")).link);
  await host.share("photos", "Grandma");
  await button(page, "Photos").waitFor();
  return page;
}

async function type(page: Page, code: string) {
  await page.getByLabel("Code").fill(code);
  await button(page, "Pair").tap();
}

test("a guest pairs, and their tiles follow what is shared with them and nothing else", async () => {
  const host = await new World().host();
  for (const title of ["Photos", "Recipes", "Budget"]) await host.deploy(title.toLowerCase(), title);
  await pairAsGuest(await newPhone(), (await host.offerGuest("Grandpa")).link);
  await host.share("budget", "Grandpa");
  await host.pairNative();
  host.ask("make clean");

  const page = await watchedPhone();
  const { desk, link } = await host.offerGuest("Grandma");
  await page.goto(link);
  await button(page, "Pair").tap();
  await sees(page, (await desk.next()).check_words);
  await button(page, "Show my apps").tap();
  await sees(page, "Nothing here yet");
  await sees(page, "Hello, Grandma");

  await host.share("recipes", "Grandma", "--interact");
  await host.share("photos", "Grandma");
  await expect.poll(() => tiles(page)).toEqual(["Photos", "Recipes"]);
  await sees(button(page, "Photos"), "View only");
  expect(await button(page, "Recipes").innerText()).not.toContain("View only");
  await host.deploy("recipes", "<b>Cakes</b>");
  await expect.poll(() => tiles(page)).toEqual(["<b>Cakes</b>", "Photos"]);
  await host.run(["app", "remove", "recipes"]).all();
  await expect.poll(() => tiles(page)).toEqual(["Photos"]);
  await host.run(["app", "unshare", "photos", "Grandma"]).all();
  await sees(page, "Nothing here yet");
  await expect.poll(() => stored(page, "hosts")).toMatchObject([{ guest: "Grandma", apps: [], devices: [] }]);
});

test("unsharing closes the open app, wipes what it stored, and sharing again does not open it", async () => {
  const host = await new World().host();
  const page = await grandma(host);
  await button(page, "Photos").tap();
  await sees(inApp(page), "This is photos");
  await sees(page.getByRole("banner"), "View only");
  await inApp(page).evaluate(() => localStorage.setItem("kept", "yes"));
  await host.share("photos", "Grandma", "--interact");
  await page.getByText("View only").waitFor({ state: "detached" });
  await sees(inApp(page), "This is photos");
  expect(await inApp(page).evaluate(() => localStorage.getItem("kept"))).toBe("yes");

  await host.run(["app", "unshare", "photos", "Grandma"]).all();
  await sees(page, "“Photos” has closed");
  expect(await page.getByTitle("Photos").count()).toBe(0);
  await host.share("photos", "Grandma");
  await button(page, "Photos").tap();
  await sees(inApp(page), "This is photos");
  expect(await inApp(page).evaluate(() => localStorage.getItem("kept"))).toBe(null);
});

test("an app opens although the browser aborts what follows the wipe of its origin", async () => {
  const page = await grandma(await new World().host());
  await page.addInitScript(() => {
    const open = indexedDB.open.bind(indexedDB);
    let calls = 0;
    indexedDB.open = (name) => {
      const opening = open(name);
      if (++calls === 2) opening.addEventListener("upgradeneeded", () => opening.transaction?.abort());
      return opening;
    };
  });
  await button(page, "Photos").tap();
  await sees(inApp(page), "This is photos");
});

test("with the computer asleep a guest starts on their tiles, and an app opens once it wakes", async () => {
  const world = new World();
  const host = await world.host();
  const page = await grandma(host);
  await expect.poll(() => stored(page, "hosts")).toMatchObject([{ apps: [{ name: "photos" }] }]);
  await host.daemon?.stop();
  await page.reload();
  await sees(page, "The computer is offline");
  await sees(button(page, "Photos"), "Not available now");
  await button(page, "Photos").tap();
  await sees(page, "The computer is offline");
  await host.up();
  await sees(inApp(page), "This is photos");
  await button(page, "Back").tap();

  await page.context().setOffline(true);
  await world.relay?.stop();
  await sees(page, "No internet");
  await button(page, "Remove this phone").tap();
  await button(page, "Remove").tap();
  await sees(page, "This phone hasn’t been removed yet");
  await button(page, "Keep my apps").tap();

  // An empty list is not sent, and must replace the stored one all the same.
  await world.startRelay();
  await host.run(["app", "unshare", "photos", "Grandma"]).all();
  expect(await tiles(page)).toEqual(["Photos"]);
  await page.context().setOffline(false);
  await sees(page, "Nothing here yet");
});

test("the install link comes before the code, and the installed app takes the code and keeps its address", async () => {
  const world = new World();
  const webUrl = await serveExportedApp(world);
  const host = await world.host({ webUrl });
  const install = `${webUrl}/#for=guest&r=${encodeURIComponent(world.relayUrl)}`;
  const [safari, installed] = [await newPhone(), await watchedPhone()];
  for (const page of [safari, installed]) {
    const standalone = page === installed;
    await page.addInitScript((value) => void Object.defineProperty(navigator, "standalone", { value }), standalone);
    await page.goto(install);
  }
  await sees(safari, "In Safari, tap");
  expect(safari.url(), "the address that is installed").toBe(install);
  const manifest = await safari.locator("link[rel=manifest]").evaluate((link: HTMLLinkElement) => link.href);
  expect(Object.keys(await (await fetch(manifest)).json()), "which a start_url would replace").not.toContain(
    "start_url",
  );

  const { code } = await host.offerGuest("Grandma");
  expect(await installed.getByLabel("Address").inputValue()).toBe(world.relayUrl);
  await type(installed, code.slice(0, -1));
  await sees(installed, "A code has 12");
  await type(installed, code.slice(0, -1) + (code.endsWith("0") ? "1" : "0"));
  await sees(installed, "isn’t the right code");
  await type(installed, code);
  await button(installed, "Show my apps").tap();
  await installed.goto("about:blank");
  await installed.goto(install);
  await sees(installed, "Nothing here yet");

  await host.deploy("photos", "Photos");
  await host.share("photos", "Grandma");
  await button(installed, "Photos").tap();
  await sees(installed, "Apps aren’t set up yet");
  expect(installed.frames()).toHaveLength(1);
});

test("an old link leads to a new code in a guest's words, and a guest's code on the plain page does too", async () => {
  const world = new World();
  const host = await world.host();
  const old = await host.offerGuest("Grandma");
  await old.desk.stop("SIGINT");
  const page = await watchedPhone();
  await page.goto(old.link);
  await button(page, "Pair").tap();
  await sees(page, "too old or already used");
  await button(page, "Type a new code").tap();
  await page.reload();
  await button(page, "Type the code here").tap();
  await type(page, (await host.offerGuest("Grandma")).code);
  await button(page, "Show my apps").tap();
  await sees(page, "Nothing here yet");

  const plain = await newPhone();
  await plain.goto(world.relayUrl);
  await type(plain, (await host.offerGuest("Grandma")).code);
  await sees(plain, "Hello, Grandma");
  expect(await plain.locator("body").innerText()).not.toMatch(OWNERS_WORDS);
  await host.daemon?.stop();
  await plain.reload();
  await sees(plain, "The computer is offline");
});

test("an Android app that was installed from a link with a code asks for that code only once", async () => {
  const host = await new World().host();
  const page = await watchedPhone();
  await page.addInitScript(() => {
    const match = matchMedia;
    window.matchMedia = (query) => match(query.replace("display-mode: standalone", "min-width: 0"));
  });
  const { link } = await host.offerGuest("Grandma");
  await pairAsGuest(page, link);
  await page.goto("about:blank");
  await page.goto(link);
  await sees(page, "Nothing here yet");
  await page.goto((await host.offerGuest("Grandma")).link);
  await sees(page, "Someone wants to share");
});

test("a link that speaks of a guest never makes the phone an owner's", async () => {
  const host = await new World().host();
  const page = await watchedPhone();
  await page.goto(`${(await host.run(["pair"]).next()).link}&for=guest`);
  await button(page, "Pair").tap();
  await page.getByRole("alert").waitFor();
  host.run(["ask", "--command", "a stranger's prompt"]);
  await page.goto(new URL("/", page.url()).href);
  await sees(page, "Nothing here yet");
  expect(await stored(page, "hosts")).toMatchObject([{ role: "guest" }]);
});

test("a guest gets a linked host's app without pairing again, and forgets that host with its last app", async () => {
  const world = new World();
  const [laptop, server] = [await world.host(), await world.host({ name: "server" })];
  await laptop.link(server, "api");
  await server.deploy("films", "Films");
  await server.run(["link", "offer", "--app", "films"]).all();
  const page = await grandma(laptop);
  await laptop.share("server/films", "Grandma");
  await button(page, "Films").tap();
  await sees(inApp(page), "This is films");

  await laptop.daemon?.stop();
  await page.reload();
  await button(page, "Back").tap();
  await sees(button(page, "Photos"), "Not available now");
  await button(page, "Films").tap();
  await sees(inApp(page), "This is films");
  await button(page, "Back").tap();

  await Promise.all([laptop.up(), server.daemon?.stop()]);
  await page.getByText("The computer is offline").waitFor({ state: "detached" });
  await button(page, "Films").tap();
  await sees(page, "The computer is offline");
  await button(page, "Back").tap();
  await laptop.run(["app", "unshare", "server/films", "Grandma"]).all();
  await expect.poll(() => tiles(page)).toEqual(["Photos"]);
  await expect.poll(() => stored(page, "hosts")).toHaveLength(1);

  await server.up();
  await laptop.share("server/films", "Grandma");
  await button(page, "Films").waitFor();
  await laptop.run(["people", "remove", "Grandma"]).all();
  await sees(page, "This phone was removed");
  await expect.poll(() => stored(page, "hosts")).toEqual([]);
});

test("the owner sees whose phone it is and revokes it, and it stays a guest's when it starts again", async () => {
  const host = await new World().host();
  const [page, owner] = [await grandma(host), await pairedPhone(host)];
  await button(page, "Photos").tap();
  await openDevices(owner);
  const panel = owner.getByRole("region", { name: "iPad" });
  await sees(panel, "Grandma (guest)");
  expect(await panel.innerText()).not.toContain("Fleets");
  await revoke(owner, "iPad");
  await sees(owner, "Revoked iPad");
  await sees(page, "This phone was removed");
  await expect.poll(() => stored(page, "hosts")).toEqual([]);

  await page.reload();
  await button(page, "Type a new code").tap();
  await type(page, (await host.offerGuest("Grandma")).code);
  await button(page, "Show my apps").tap();
  await sees(page, "Hello, Grandma");
});

test("a guest removes their own phone", async () => {
  const host = await new World().host();
  const page = await grandma(host);
  const devices = () => host.run(["devices", "--all"]).all();
  expect(await devices()).toMatchObject([{ state: "active" }]);
  await button(page, "Remove this phone").tap();
  await button(page, "Remove").tap();
  await sees(page, "This phone was removed");
  await expect.poll(devices).toMatchObject([{ state: "revoked" }]);
  await expect.poll(() => stored(page, "device")).toEqual([true, "signed_out"]);
});

test("a guest whose grant has expired is told what to ask for, and a new code brings the apps back", async () => {
  const world = new World();
  const host = await world.host();
  const page = await grandma(host);
  await host.daemon?.stop();
  await host.up(world.clockAhead(91));
  await sees(page, "Your invitation has expired");
  expect(await tiles(page)).toEqual([]);
  await button(page, "Type a new code").tap();
  await type(page, (await host.offerGuest("Grandma")).code);
  await button(page, "Show my apps").tap();
  await expect.poll(() => tiles(page)).toEqual(["Photos"]);
});

test("a guest whose browser gives frames no service worker is told what to change", async () => {
  const page = await grandma(await new World().host());
  await page.addInitScript(() => top === self || Reflect.deleteProperty(Navigator.prototype, "serviceWorker"));
  await page.reload();
  await button(page, "Photos").tap();
  await sees(page, "This browser can’t open apps");
  await sees(page, "allow third-party cookies in its settings");
});
