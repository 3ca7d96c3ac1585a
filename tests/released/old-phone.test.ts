/** Today's host tells released phones of things that they have never heard of. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { siblingSite } from "../apps/site";
import { agentRun, allowAlways, button, card, deny, pairedPhone, sees } from "../support/browser";
import { command, Follower } from "../support/web/follower";
import { MixedWorld } from "./support/mixed-world";
import { expectWebAnswers, nextPrompt } from "./support/steps";

async function setUp() {
  const world = new MixedWorld("current", { phone: "released" });
  const host = await world.host({ webUrl: (await siblingSite(world)).webUrl });
  return { world, host, tablet: await host.pairNative(), page: await pairedPhone(host) };
}

test("the web app can only deny a prompt of a new kind, which holds up no other", async () => {
  const { world, host, tablet, page } = await setUp();
  const run = await Follower.start(host, "Mend the tests");
  writeFileSync(join(world.folder("apps/notes"), "index.html"), "<p>Notes");
  const raise = [
    () => host.run(["ask", "--deploy", "notes", "--from", world.folder("apps/notes")]),
    () => run.ask({ action: { kind: "connect", host: "docs.example", port: 443 }, details: [], cut: 0 }),
    () => run.ask({ action: { kind: "at_desk", reason: "A dialog is open." }, details: [], cut: 0 }),
  ];
  for (const ask of raise) {
    await ask();
    const unknown = card(page, "This app is too old to show this prompt");
    await unknown.waitFor();
    expect(await unknown.getByRole("button", { name: /allow/i }).isDisabled()).toBe(true);
    expect((await nextPrompt(tablet)).action).toEqual({ kind: "unknown" });
    await deny(page, "too old");
    await unknown.waitFor({ state: "detached" });
    expect(await host.status()).toMatchObject({ prompts: 0 });
  }
  expect(await host.run(["app", "list"]).all()).toEqual([]);
  await expectWebAnswers(page, host);
});

test("new flags, runs, records and devices leave every list readable", async () => {
  const { host, tablet, page } = await setUp();
  const run = await Follower.start(host, "Mend the tests");
  await run.append(...command("a", "npm test"));
  const flagged = run.hooks.ask("Bash", { command: "printenv AWS_SECRET_ACCESS_KEY" });
  expect((await nextPrompt(tablet)).flags).toContain("unknown");
  await button(card(page, "printenv"), "Hold to allow").waitFor();
  await deny(page, "printenv");
  expect(await flagged.next()).toMatchObject({ hookSpecificOutput: { decision: { behavior: "deny" } } });

  const asker = run.hooks.ask("Bash", { command: "npm test -- cart" });
  const { always } = await nextPrompt(tablet);
  await allowAlways(page, "npm test");
  await asker.all();
  const added = (await host.run(["policy"]).all()).filter(({ added_by_name }) => added_by_name === "Pixel");
  expect(added.map(({ rule }) => rule)).toEqual(always);

  await host.run(["devices", "rights", "Tablet", "all,start"]).all();
  expect(await tablet("runs").all()).toMatchObject([{ request: "Mend the tests" }]);
  expect((await tablet("history").all()).map(({ kind }) => kind)).toContain("deny");
  expect(await tablet("devices").all()).toHaveLength(2);
  for (const [screen, text] of [
    ["Runs", "Mend the tests"],
    ["History", "npm test"],
    ["Devices", "Tablet"],
  ] as const) {
    await button(page, screen).tap();
    await sees(page, text);
    await button(page, "Back to inbox").tap();
  }
});

test("a phone that loses a right is never told that its answer or its Stop counted", async () => {
  const { host, tablet, page } = await setUp();
  // A prompt that no device may answer would end.
  await host.pairNative("Spare");
  const asker = agentRun(host).ask("Bash", { command: "make docs" });
  const [prompt, run] = [await nextPrompt(tablet), await tablet("runs").next()];
  await card(page, "make docs").waitFor();
  for (const name of ["Tablet", "Pixel"]) await host.run(["devices", "rights", name, "read"]).all();
  // The host ignores the last two, so the client waits until its own timeout.
  const refused = [tablet("answer", prompt.id, "allow"), tablet("stop", run.id), tablet("away")];
  expect(await Promise.all(refused.map(({ exit }) => exit))).toEqual([1, 1, 1]);
  await button(card(page, "make docs"), "Allow").tap();
  await sees(page, "This prompt doesn’t offer that answer.");
  expect(await host.status()).toMatchObject({ prompts: 1, away: false });

  await host.run(["devices", "rights", "Pixel", "all"]).all();
  await button(card(page, "make docs"), "Allow").tap();
  expect(await asker.next()).toMatchObject({ hookSpecificOutput: { decision: { behavior: "allow" } } });
});
