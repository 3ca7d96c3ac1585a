import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codex, made } from "../support/agents";
import { hostWithPhone } from "../support/native";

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
  await answer({ command: "touch x", folder: elsewhere, flags: ["writes_outside_project"] }, "deny");
  expect(agent.results()[0].text).toContain("~/.ssh");
  expect(agent.results()[0].text).not.toContain("hunter2");
});

test("at the desk its dialog comes at once, and coming back brings it up and clears the phone", async () => {
  const { world, host, phone, prompts, next, runs } = await hostWithPhone();
  const desk = (await codex(host, [shell("touch first"), shell("touch second")])).terminal();
  await expect.poll(desk.screen).toContain("Yes, proceed");
  expect([await prompts(), await runs()]).toMatchObject([[], [{ state: "waiting" }]]);
  await phone("away").all();
  await expect.poll(() => made(world, "first") || desk.press("Enter"), { interval: 1000 }).toBe(true);
  expect((await next()).command).toBe("touch second");
  expect(desk.screen()).not.toContain("Yes, proceed");
  await host.run(["back"]).all();
  await expect.poll(desk.screen).toContain("Yes, proceed");
  expect([await prompts(), made(world, "second")]).toEqual([[], false]);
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
