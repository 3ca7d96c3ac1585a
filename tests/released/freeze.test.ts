/** Adds an archive to tests/stored/browser, when WICKET_FREEZE is its name. */

import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { agentRun, button, inApp, newPhone, openDevices, pairByLink, revoke, sees, stored } from "../support/browser";
import { PushService } from "../support/push";
import { dumpStorage, FROZEN_RELAY, letKeysBeDumped } from "../support/web/storage-dump";
import { ROOT } from "../support/world";
import { leaveApp, openTiles } from "./support/apps";
import { MixedWorld } from "./support/mixed-world";

const NAME = process.env.WICKET_FREEZE;

test.runIf(NAME)("freeze what the web app stores", async () => {
  const archive = join(ROOT, `tests/stored/browser/${NAME}.tar.gz`);
  expect(existsSync(archive), "an archive is never made again").toBe(false);
  const isFirstRelease = NAME === "0.1.0";
  const world = new MixedWorld(isFirstRelease ? "released" : "current");
  world.relayUrl = FROZEN_RELAY;
  // The host is not told to trust it, so the archive's host will call no push service.
  const service = await PushService.start(world);
  const host = await world.host();
  await host.deploy("notes", "Notes");
  await host.pairNative("Lost");
  await agentRun(host).begin("Rewrite everything");
  const page = await newPhone();
  await service.serve(page);
  await letKeysBeDumped(page);
  await pairByLink(page, (await host.offer()).link);
  const dumped = async () => JSON.stringify(await dumpStorage(page));
  await button(page, "Settings").tap();
  await page.getByRole("switch", { name: "Notifications", exact: true }).tap();
  await expect.poll(dumped).toMatch(/wicket-notifications/);
  await button(page, "Back to inbox").tap();
  host.ask("make deploy");
  await expect.poll(async () => (await stored(page, "prompts")).flat()).toHaveLength(1);

  const openNotes = async () => {
    await openTiles(page);
    await button(page, "Notes").tap();
    await sees(inApp(page), "This is notes");
  };
  const increment = (by: number) =>
    inApp(page).evaluate(async (_, increment) => {
      return (await fetch("/.wicket/data/count", { method: "POST", body: JSON.stringify({ increment }) })).status;
    }, by);
  await openNotes();
  if (!isFirstRelease) {
    await inApp(page).evaluate(() => localStorage.setItem("draft", "Buy tea"));
    expect(await increment(1)).toBe(204);
    await expect.poll(dumped).toMatch(/Buy tea/);
    await expect.poll(dumped).toMatch(/"entries":\{"\$type":"Map"/);
  }
  await leaveApp(page);
  await button(page, "Back to inbox").tap();
  await openDevices(page);
  await sees(page, "Lost");
  await button(page, "Back to inbox").tap();
  await button(page, "Runs").tap();
  await button(page, "Stop…").tap();
  await button(page, "Stop").tap({ trial: true });

  // From here on, nothing that the phone does reaches the relay or the host.
  world.relay?.child.kill("SIGSTOP");
  await button(page, "Stop").tap();
  await world.relay?.stop();
  await host.daemon?.stop("SIGTERM");
  await button(page, "Back to inbox").tap();
  await openDevices(page);
  await revoke(page, "Lost");
  await expect.poll(dumped).toMatch(/revoking/);
  if (!isFirstRelease) {
    await button(page, "Back to inbox").tap();
    await openNotes();
    expect(await increment(2)).toBe(202);
  }

  writeFileSync(join(world.dir, "then.json"), JSON.stringify({ at: Date.now(), storage: await dumpStorage(page) }));
  mkdirSync(dirname(archive), { recursive: true });
  const anonymous = ["--owner=0", "--group=0", "--numeric-owner"];
  await world.spawn("tar", ["-czf", archive, ...anonymous, "-C", world.dir, "then.json", "laptop", "relay"]).all();
});
