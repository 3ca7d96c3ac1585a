import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codexHooks, opencodeRules, withoutLaterHooks, write } from "../support/agents";
import { doctor } from "../support/doctor";
import { World } from "../support/world";

test("the doctor says ok for Codex only while Codex itself would run every hook", async () => {
  const world = new World();
  const host = await world.host();
  const [config, settings] = [join(world.env.HOME, ".codex/config.toml"), join(world.env.HOME, ".codex/hooks.json")];
  write(settings, JSON.stringify({ hooks: { Stop: [{ hooks: [{ type: "command", command: "true" }] }] } }));
  write(config, "analytics.enabled = false\nfeatures.plugins = false\n");
  await host.run(["connect", "codex"]).all();
  const own = async () => (await codexHooks(world)).filter(({ command }) => command !== "true");
  const finding = async () => (await doctor(host)).codex;

  for (const [index, { key, currentHash }] of (await own()).entries()) {
    if (index < 2) expect(await finding()).toMatch(/^warning.*type \/hooks/);
    appendFileSync(config, `[hooks.state."${key}"]\ntrusted_hash = "${currentHash}"\n`);
  }
  expect(new Set((await own()).map(({ trustStatus }) => trustStatus))).toEqual(new Set(["trusted"]));
  expect(await finding()).toMatch(/^ok/);

  const trusted = readFileSync(config, "utf8");
  for (const off of [`${trusted}enabled = false\n`, `features.hooks = false\n${trusted}`]) {
    write(config, off);
    expect(await finding()).toMatch(/^fault/);
  }
  write(config, trusted);
  await host.run(["connect", "codex", "--guard"]).all();
  expect((await own()).map(({ trustStatus }) => trustStatus)).toContain("modified");
  expect(await finding()).toMatch(/^warning.*type \/hooks/);
});

test("the doctor says ok for opencode only where opencode itself would ask, or guard mode is on", async () => {
  const world = new World();
  const host = await world.host();
  await host.run(["connect", "opencode"]).all();
  const finding = async () => (await doctor(host)).opencode;
  expect(await finding()).toMatch(/^warning.*"permission"/);

  const own = join(world.env.HOME, ".config/opencode/opencode.jsonc");
  for (const [file, text, action] of [
    [own, '// Mine\n{"permission": {"bash": {"*": "ask", "ls": "allow"},}}', "ask"],
    [join(world.project, "opencode.json"), '{"permission": "allow"}', "allow"],
  ] as const) {
    write(file, text);
    const blanket = (await opencodeRules(world)).filter(
      (it) => /^(\*|bash)$/.test(it.permission) && it.pattern === "*",
    );
    expect(blanket.at(-1)?.action).toBe(action);
    expect(await finding()).toMatch(action === "ask" ? /^ok/ : /^warning/);
  }
  await host.run(["connect", "opencode", "--guard"]).all();
  expect(await finding()).toMatch(/^ok/);
});

test("the doctor names the command that adds Claude Code's missing hooks and keeps its guard", async () => {
  const host = await new World().host();
  const [{ settings }] = await host.run(["connect", "claude", "--guard", "--deadline", "90s"]).all();
  write(settings, withoutLaterHooks(readFileSync(settings, "utf8")));
  const [, command = ""] = /^warning.*Run `wicket (.*)`/.exec((await doctor(host)).claude ?? "") ?? [];
  expect(command).toBe("connect claude --guard --deadline 90s");
  await host.run(command.split(" ")).all();
  expect((await doctor(host)).claude).toMatch(/^ok/);
});
