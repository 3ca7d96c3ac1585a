import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { siblingSite } from "../../apps/site";
import { button, newPhone, openDevices, pairAsGuest, pairedPhone, revoke, sees, tiles } from "../../support/browser";
import type { World } from "../../support/world";
import {
  deployFolder,
  deployUpstream,
  expectNativeDownload,
  expectWebDownload,
  expectWebUpload,
  leaveApp,
  openApp,
  openTiles,
} from "./apps";
import { type Mix, MixedWorld, VERSIONS, type Version } from "./mixed-world";
import { expectNativeAnswers, expectWebAnswers, pairNativeGuest, states } from "./steps";

/** Declares a test for each mix that has this relay. Files run in parallel, so each relay has one. */
export function testMixesThrough(relay: Version) {
  const mixes = VERSIONS.flatMap((laptop) =>
    VERSIONS.flatMap((server) => VERSIONS.map((phone): Mix => ({ relay, laptop, server, phone }))),
  );
  test.for(mixes)("$laptop desk, $server joined host, $phone phones", async (mix) => {
    const devices = await setUp(mix);
    await answerPrompts(devices);
    await useApps(devices);
    await revokeByMail(devices);
  });
}

type Devices = Awaited<ReturnType<typeof setUp>>;

async function setUp(mix: Mix) {
  const world = new MixedWorld("current", mix);
  const { webUrl } = await siblingSite(world);
  const [laptop, server] = [await world.host({ webUrl }), await world.host({ name: "server", webUrl })];
  await laptop.link(server, "api");
  await deployFolder(laptop, "notes");
  await deployUpstream(server, "films");
  await server.run(["link", "offer", "--app", "films"]).all();

  const fleets = ["default", "server/api"];
  const tablet = await laptop.pairNative("Tablet", ...fleets);
  const lost = [await laptop.pairNative("Lost", ...fleets), await laptop.pairNative("Stolen", ...fleets)];
  const page = await pairedPhone(laptop, "Pixel", fleets);
  const nativeGuest = await pairNativeGuest(laptop, "Grandma", "Terminal");
  const webGuest = await newPhone();
  await pairAsGuest(webGuest, (await laptop.offerGuest("Grandma")).link);
  return { laptop, server, tablet, lost, page, nativeGuest, webGuest };
}

async function answerPrompts({ laptop, server, tablet, page }: Devices) {
  await expectNativeAnswers(tablet, laptop);
  await expectNativeAnswers(tablet, server, "api");
  await expectWebAnswers(page, laptop);
  await expectWebAnswers(page, server, "api");
}

async function useApps({ laptop, tablet, page, nativeGuest, webGuest }: Devices) {
  await expectNativeDownload(tablet, "notes");
  await expectNativeDownload(tablet, "server/films");
  await openTiles(page);
  await openApp(page, "notes");
  await expectWebDownload(page);
  await leaveApp(page);
  await openApp(page, "films");
  await expectWebDownload(page);
  await expectWebUpload(page);
  await leaveApp(page);

  await laptop.share("server/films", "Grandma");
  await expect.poll(() => tiles(webGuest)).toEqual(["films"]);
  await openApp(webGuest, "films");
  await expectWebDownload(webGuest);
  expect(await nativeGuest("apps").all()).toMatchObject([{ name: "films", host: "server", access: "view" }]);
  await expectNativeDownload(nativeGuest, "server/films");
  expect(await nativeGuest("get", "laptop/notes").exit).toBe(1);
}

/** The joined host never runs while the desk does, so it can learn of each revocation only from a letter. */
async function revokeByMail({ laptop, server, tablet, lost, page, nativeGuest, webGuest }: Devices) {
  await tablet("devices").all();
  await button(page, "Back to inbox").tap();
  await openDevices(page);
  await sees(page, "Stolen");
  await Promise.all([laptop.daemon?.stop(), server.daemon?.stop()]);
  const before = countLetters(laptop.world);
  await revoke(page, "Lost");
  await sees(page, "A message is waiting for each");
  await expect.poll(() => countLetters(laptop.world)).toBe(before + 2);
  // A phone that is still open would repeat the revocation on its next connection.
  const address = page.url();
  await page.goto("about:blank");
  expect(await tablet("revoke", "Stolen").all()).toMatchObject([{ mailed: true }, { mailed: true }]);
  await server.up();
  await expect.poll(() => states(server)).toMatchObject({ Lost: "revoked", Stolen: "revoked", Tablet: "active" });
  for (const phone of lost) await expect(phone("prompts").all()).rejects.toThrow("was revoked");

  await server.daemon?.stop();
  await laptop.up();
  expect(await laptop.run(["revoke", "Tablet"]).all()).toContainEqual(
    expect.objectContaining({ host: "server", state: "pending", mailed: true }),
  );
  await laptop.run(["people", "remove", "Grandma"]).all();
  await laptop.daemon?.stop();
  await server.up();
  await expect.poll(() => states(server)).toMatchObject({ Tablet: "revoked", Pixel: "active" });
  await expect(tablet("prompts").all()).rejects.toThrow("was revoked");
  expect(await nativeGuest("get", "server/films").exit).toBe(1);

  await laptop.up();
  await page.goto(address);
  await laptop.run(["revoke", "Pixel", "--wait"]).all();
  await sees(page, "This phone was revoked");
  await webGuest.reload();
  await sees(webGuest, "This phone was removed");
  await expect.poll(() => laptop.status()).toMatchObject({ pending: [] });
  expect(Object.values(await states(laptop))).toEqual(Array(6).fill("revoked"));
}

function countLetters(world: World) {
  const mail = readdirSync(join(world.dir, "relay/mail"), { recursive: true, withFileTypes: true });
  return mail.filter((entry) => entry.isFile()).length;
}
