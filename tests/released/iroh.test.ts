import { test } from "vitest";
import { siblingSite } from "../apps/site";
import { pairedPhone } from "../support/browser";
import { deployFolder, expectNativeDownload, expectWebDownload, openApp, openTiles } from "./support/apps";
import { MixedWorld } from "./support/mixed-world";
import { expectNativeAnswers, expectWebAnswers } from "./support/steps";

test.for([
  { laptop: "released", phone: "current" },
  { laptop: "current", phone: "released" },
] as const)("$phone phones reach a $laptop host over iroh", async (mix) => {
  const world = new MixedWorld("current", mix);
  const host = await world.host({ carriers: ["iroh"], webUrl: (await siblingSite(world)).webUrl });
  await deployFolder(host, "notes");
  const [tablet, page] = [await host.pairNative(), await pairedPhone(host)];
  await expectNativeAnswers(tablet, host);
  await expectNativeDownload(tablet, "notes");
  await expectWebAnswers(page, host);
  await openTiles(page);
  await openApp(page, "notes");
  await expectWebDownload(page);
});
