/** Today's phones ask a released host for things that it has never heard of. */

import { expect, test } from "vitest";
import { siblingSite } from "../apps/site";
import { agentRun, allowAlways, button, inApp, pairedPhone, sees } from "../support/browser";
import { openTiles } from "./support/apps";
import { MixedWorld } from "./support/mixed-world";
import { nextPrompt } from "./support/steps";

async function setUp() {
  const world = new MixedWorld("current", { laptop: "released" });
  const host = await world.host({ webUrl: (await siblingSite(world)).webUrl });
  const run = agentRun(host);
  await run.begin("Mend the tests");
  return { host, run };
}

test("the native client says at once what needs an update, and widens no rule", async () => {
  const { host, run } = await setUp();
  const phone = await host.pairNative();
  const { id } = await phone("runs").next();
  for (const command of [
    ["log", id],
    ["changes", id],
    ["send", id, "Go on"],
    ["start", "Go"],
  ]) {
    const refused = phone(...command);
    expect.soft([await refused.exit, refused.stderr], command[0]).toEqual([1, expect.stringMatching(/update/i)]);
  }
  expect(await phone("projects").all()).toEqual([]);
  await expect(phone("end", id).all()).rejects.toThrow("No phone started that run");

  // The released host would ignore these flags, and add its rule to the whole fleet for good.
  const asker = run.ask("Bash", { command: "npm test" });
  const prompt = await nextPrompt(phone);
  for (const flags of [["--for-run"], ["--offer", "2"]]) {
    expect(await phone("answer", prompt.id, "always", ...flags).exit).toBe(1);
  }
  expect(await host.status()).toMatchObject({ prompts: 1 });
  await phone("answer", prompt.id, "always").all();
  expect(await asker.next()).toMatchObject({ hookSpecificOutput: { decision: { behavior: "allow" } } });
  expect(await phone("stop", id).next()).toMatchObject({ stopping: true });
});

test("each screen of the web app works, or says that the computer needs an update", async () => {
  const { host, run } = await setUp();
  const page = await pairedPhone(host);
  const asker = run.ask("Bash", { command: "npm test" });
  await allowAlways(page, "npm test");
  expect(await asker.next()).toMatchObject({ hookSpecificOutput: { decision: { behavior: "allow" } } });

  await button(page, "History").tap();
  await sees(page, "npm test");
  await button(page, "Rules").tap();
  await sees(page, "To see the rules, update wicket on laptop.");

  await page.evaluate(() => location.assign("#"));
  await button(page, "Runs").tap();
  await button(page, "New run").tap();
  await sees(page, "update wicket there");
  await button(page, "Back").tap();
  await button(page, "Open").tap();
  await sees(page, /To read .*, update wicket on laptop/);
  await button(page, "Back").tap();
  await button(page, "Stop…").tap();
  await button(page, "Stop").tap();
  await sees(page, "The agent will stop at its next tool call.");
  await page.getByText("Stop not confirmed yet").waitFor({ state: "detached" });
});

test("a mini app claims no copy, no kept change and no setting that the host cannot give", async () => {
  const { host } = await setUp();
  await host.deploy("notes", "Notes");
  const page = await pairedPhone(host);
  await openTiles(page);
  await button(page, "Notes").tap();
  await sees(inApp(page), "This is notes");
  for (const item of ["Share with a guest", "Earlier version"]) {
    await button(page, "More").tap();
    await button(page, item).tap();
    await sees(page, "To do this from a phone, update wicket on the computer.");
    await page.keyboard.press("Escape");
  }

  await button(page, "More").tap();
  await button(page, "Notifications").tap();
  await sees(page, "This app can’t notify you until wicket is updated on the computer.");
  await page.keyboard.press("Escape");

  const write = (method: string) =>
    inApp(page).evaluate(async (_, method) => {
      return (await fetch("/.wicket/data/count", { method, body: '{"increment":1}' })).status;
    }, method);
  expect([await write("PUT"), await write("POST")]).toEqual([204, 405]);
  await host.daemon?.stop();
  await sees(page, "can’t save anything");
});
