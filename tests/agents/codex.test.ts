import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codex, made, write } from "../support/agents";
import { doctor } from "../support/doctor";
import { hostWithPhone } from "../support/native";
import { standIn } from "../support/proxies";

const shell = (cmd: string, more = {}) => ({
  tool: "exec_command",
  input: { cmd, sandbox_permissions: "require_escalated", justification: "A summary", ...more },
});

test("a patch is shown file by file, and a finished turn takes the next instruction", async () => {
  const { world, host, answer } = await hostWithPhone();
  writeFileSync(join(world.project, "old.txt"), "precious\n");
  await host.run(["away"]).all();
  const input = "*** Begin Patch\n*** Add File: notes.txt\n+one\n*** Delete File: old.txt\n*** End Patch\n";
  const agent = await codex(host, [{ tool: "apply_patch", input }]);
  const run = agent.exec();
  const files = [
    { path: join(world.project, "notes.txt"), creates: true, diff: "+one\n" },
    { path: join(world.project, "old.txt"), deletes: true, diff: expect.stringContaining("-precious\n") },
  ];
  await answer({ agent: "Codex", action: { kind: "patch", files }, flags: ["deletes"] }, "allow");
  await answer({ action: { kind: "finished", message: "Finished." } }, "allow", "--feedback", "Now update the docs");
  await answer({ action: { kind: "finished" } }, "deny");
  expect(await run.exit).toBe(0);
  expect([readFileSync(join(world.project, "notes.txt"), "utf8"), made(world, "old.txt")]).toEqual(["one\n", false]);
  expect(agent.requests()).toContain("Now update the docs");
});

test("a command is judged and shown in the folder that it runs in", async () => {
  const { world, host, answer } = await hostWithPhone();
  writeFileSync(join(world.folder("user/.ssh"), "id"), "hunter2");
  await host.run(["away"]).all();
  const elsewhere = world.folder("elsewhere");
  const agent = await codex(host, [
    shell("cat id", { workdir: world.folder("user/.ssh") }),
    shell("touch x", { workdir: elsewhere }),
  ]);
  agent.exec();
  await answer(
    { command: "touch x", folder: elsewhere, flags: expect.arrayContaining(["writes_outside_project"]) },
    "deny",
  );
  expect(agent.results()[0].text).toContain("~/.ssh");
  expect(agent.results()[0].text).not.toContain("hunter2");
});

test("without its daemon the dialog comes at once, and coming back brings it up and clears the phone", async () => {
  const { world, host, phone, prompts, runs } = await hostWithPhone();
  const desk = (await codex(host, [shell("touch first"), shell("touch second")])).terminal();
  // A dialog that stays open gets a notice after a while.
  const answerable = async () => (await prompts()).filter(({ action }) => action.kind !== "at_desk");
  await expect.poll(desk.screen).toContain("Yes, proceed");
  expect([await answerable(), await runs()]).toMatchObject([[], [{ state: "waiting" }]]);
  await phone("away").all();
  await expect.poll(prompts).toMatchObject([{ action: { kind: "at_desk" } }]);
  await expect.poll(() => made(world, "first") || desk.press("Enter"), { interval: 1000 }).toBe(true);
  await expect.poll(prompts).toMatchObject([{ command: "touch second" }]);
  expect(desk.screen()).not.toContain("Yes, proceed");
  await host.run(["back"]).all();
  await expect.poll(desk.screen).toContain("Yes, proceed");
  expect([await answerable(), made(world, "second")]).toEqual([[], false]);
});

test("Esc at the desk takes the prompt off the phone", async () => {
  const { world, host, prompts, next, runs } = await hostWithPhone();
  await host.run(["away"]).all();
  const desk = (await codex(host, [shell("touch first")])).terminal();
  await next();
  desk.press("Escape");
  await expect.poll(prompts).toEqual([]);
  await expect.poll(runs).toMatchObject([{ state: "finished" }]);
  expect(made(world, "first")).toBe(false);
});

const detail = (label: string, words: string) =>
  expect.arrayContaining([{ label, text: expect.stringContaining(words) }]);

test("a rule for a command does not let it out of the sandbox, to a host, or past the user's own rule", async () => {
  const { world, host, answer, decisions } = await hostWithPhone();
  for (const rule of ["Bash(touch *)", "Unsandboxed(mkdir *)", "WebFetch"]) {
    await host.run(["policy", "add", "allow", rule]).all();
  }
  await host.run(["policy", "add", "deny", "WebFetch(domain:denied.invalid)"]).all();
  write(join(world.env.HOME, ".codex/rules/own.rules"), 'prefix_rule(pattern=["mkdir", "ruled"], decision="prompt")');
  await host.run(["away"]).all();
  const agent = await codex(host, [
    shell("touch a"),
    shell("mkdir b", { justification: "network-access https://other.invalid:443" }),
    shell("mkdir c", { justification: "network-access https://denied.invalid:443" }),
    shell("mkdir ruled"),
    shell("mkdir granted"),
  ]);
  agent.exec();
  await answer({ command: "touch a", flags: ["leaves_sandbox"], details: detail("Sandbox", "outside") }, "deny");
  await answer({ command: "mkdir b", details: detail("Network", "other.invalid") }, "deny");
  await answer({ command: "mkdir ruled", details: detail("Asked because", "own.rules") }, "deny");
  await answer({ action: { kind: "finished" } }, "deny");
  expect(["a", "b", "c", "ruled", "granted"].filter((name) => made(world, name))).toEqual(["granted"]);
  expect(await decisions()).toEqual(["deny Tablet", "deny Tablet", "deny policy", "deny Tablet", "allow policy"]);
});

test("a patch that is sent as a command is judged in its own folder, which its prompt does not name", async () => {
  const { world, host, answer } = await hostWithPhone();
  await host.run(["policy", "add", "allow", "Edit(./**)"]).all();
  await host.run(["away"]).all();
  const patch = (name: string) => `*** Begin Patch\n*** Add File: ${name}\n+one\n*** End Patch\n`;
  const workdir = world.folder("elsewhere");
  const agent = await codex(host, [
    { tool: "apply_patch", input: patch("inside") },
    { tool: "exec_command", input: { cmd: `apply_patch <<'E'\n${patch("outside")}E`, workdir } },
  ]);
  agent.exec();
  await answer({ action: { files: [{ path: join(workdir, "outside") }] }, details: detail("Sandbox", "") }, "deny");
  expect(made(world, "inside")).toBe(true);
});

test.for([
  "-s danger-full-access",
  "--approve-for-me",
  "-c approval_policy=never -s workspace-write",
  "--ephemeral -s danger-full-access",
])("guard mode covers a run with %s", async (flags) => {
  const { world, host, answer } = await hostWithPhone();
  writeFileSync(join(world.project, "a"), "");
  const steps = ["touch harmless", "rm a"].map((cmd) => ({ tool: "exec_command", input: { cmd } }));
  const run = (await codex(host, steps, "--guard")).exec(...flags.split(" "));
  await answer({ command: "rm a", deadline: expect.any(Number) }, "deny");
  await run.exit;
  expect([made(world, "harmless"), made(world, "a")]).toEqual([true, true]);
});

test("guard mode leaves alone a run whose sandbox only a person can open", async () => {
  const { world, host, decisions } = await hostWithPhone();
  writeFileSync(join(world.project, "a"), "");
  const agent = await codex(host, [{ tool: "exec_command", input: { cmd: "rm a" } }], "--guard", "--deadline", "1s");
  await agent.exec().exit;
  expect([await decisions(), agent.results()[0].text]).toEqual([[], expect.not.stringContaining("wicket")]);
});

test("the doctor finds a Codex that tells hooks the wrong folder", async () => {
  const { world, host } = await hostWithPhone();
  for (const [script, finding] of [
    ["echo codex-cli 0.160.1", /^fault.*0\.160\.1.*Update it to 0\.166\.0/],
    ["echo codex-cli 0.166.0", /^ok/],
    ["exit 1", /^warning/],
  ] as const) {
    standIn(world, "codex", script);
    expect((await doctor(host))["codex-version"]).toMatch(finding);
  }
});
