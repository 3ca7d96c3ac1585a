/** The choices of Allow always, and the prompts that come from the sandbox's boundary. */

import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished, test } from "vitest";
import type { Action } from "../../../phone/web/src/generated/protocol";
import { button, card, pairedPhone, sees } from "../../support/browser";
import { hold } from "../../support/hold";
import { checkBoth } from "../../support/screens";
import { standInLaunch } from "../../support/web/dev-server";
import { type Host, World } from "../../support/world";

async function setUp() {
  const host = await new World().host();
  const ownRules = async () => (await host.run(["policy"]).all()).filter((rule) => rule.project);
  return { host, ownRules, shop: host.world.folder("shop"), page: await pairedPhone(host) };
}

/** Asks on the real socket as a runner does, and resolves to how the prompt ends. */
async function askAtBoundary(host: Host, project: string, action: Action, part: object) {
  const { launch } = standInLaunch(host);
  const source = { agent: "Claude Code", folder: project, project, thread: { run: "run" }, launch };
  const parts = [{ text: "", touches: [], hosts: [], risks: [], ...part }];
  const analysis = { project, parts, flow: { private: false, untrusted: false, outbound: true } };
  const call = { print: "", what: "", analysis, is_unclear: false, needs_person: false, has_hidden: false };
  const socket = connect(join(host.world.dir, host.name, "ask.sock"));
  onTestFinished(() => void socket.destroy());
  await once(socket, "connect");
  socket.write(
    `${JSON.stringify({ Ask: { source, request: { action, details: [], cut: 0 }, mode: "Boundary", call } })}\n`,
  );
  for await (const line of createInterface({ input: socket })) {
    const reply = JSON.parse(line).Ok;
    if (!reply.Waiting) return reply.Settled ?? reply;
  }
}

test("the narrowest width is selected, and a wider one also answers the prompts that it covers", async () => {
  const { host, page, shop, ownRules } = await setUp();
  const write = (file: string) => host.hook("Write", { file_path: join(shop, file), content: "new\n" }, shop);
  const first = write("src/cart.js");
  await card(page, "cart.js").waitFor();
  const second = write("src/tax.js");
  write("README.md");
  await sees(page, "3 waiting");
  await button(card(page, "cart.js"), "Always…").tap();
  const sheet = page.getByRole("dialog");
  expect(await sheet.locator("label:has(:checked)").allInnerTexts()).toEqual([
    "This file\nEdit(./src/cart.js)",
    "Always",
  ]);
  await sees(sheet, `For every agent in ${shop}`);
  await checkBoth(page, "always-widths");

  await sheet.getByLabel("Edits in this folder").tap();
  await button(sheet, "Allow always").tap();
  for (const hook of [first, second]) expect((await hook.next()).hookSpecificOutput.decision.behavior).toBe("allow");
  await sees(page, "1 waiting");
  expect(await ownRules()).toMatchObject([{ rule: "Edit(./src/**)", project: shop, run: null }]);
});

test("a blocked host can be allowed once or for this run, and the run's rule can be removed", async () => {
  const { host, page, shop, ownRules } = await setUp();
  const name = "downloads.example.test";
  const reach = () =>
    askAtBoundary(
      host,
      shop,
      { kind: "connect", host: name, port: 443 },
      { action: { Connect: { port: 443 } }, hosts: [name] },
    );
  const single = reach();
  await button(page, "Always…").waitFor();
  await checkBoth(page, "connect");
  await button(page, "Allow once").tap();
  expect([(await single).answer.decision, await ownRules()]).toEqual(["allow", []]);

  const again = reach();
  await button(page, "For this run…").tap();
  await checkBoth(page, "connect-for-run");
  await button(page, "Allow for this run").tap();
  await sees(page, "Allowed for this run");
  expect([await again, await reach()]).toMatchObject([{ is_by_rule: false }, { is_by_rule: true }]);

  await button(page, "History").tap();
  await button(page, "Rules").tap();
  await checkBoth(page, "rules-of-run");
  await button(page.getByRole("listitem").filter({ hasText: `one run in ${shop}` }), "Remove…").tap();
  await button(page, "Remove").tap();
  await expect.poll(ownRules).toEqual([]);
});

test("a crossing says that it runs outside the sandbox, on its card and on its sheet", async () => {
  const { host, page, shop, ownRules } = await setUp();
  const words = ["git", "push", "origin", "main"];
  const part = {
    action: { Command: { words, aliases: [], read_only: false, wrapper: false, stem: 2 } },
    risks: ["sends_data", "leaves_sandbox"],
    crosses: true,
  };
  const push = askAtBoundary(host, shop, { kind: "command", command: words.join(" ") }, part);
  await sees(card(page, "git push"), "Runs outside the sandbox");
  await checkBoth(page, "crossing");
  await button(page, "Always…").tap();
  await sees(page.getByRole("dialog"), "Runs outside the sandbox");
  await checkBoth(page, "crossing-always");
  await hold(page, "Hold to allow always");
  expect((await push).answer.decision).toBe("allow");
  expect(await ownRules()).toMatchObject([{ rule: "Unsandboxed(git push origin main)" }]);
});
