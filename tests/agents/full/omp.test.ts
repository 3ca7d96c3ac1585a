/** Where oh-my-pi differs from the other agents. */

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { made, write } from "../../support/agents";
import { connected, MORE_AGENTS } from "../../support/agents/more";
import { hostWithPhone } from "../../support/native";

const { shell, read, create } = MORE_AGENTS.omp;
const SLOW = { timeout: 90_000 };

test("no selector, list, guess or other tool reads a denied file", async () => {
  const { world, host } = await hostWithPhone();
  await host.run(["policy", "add", "deny", "Read(**/private/**)"]).all();
  write(join(world.project, "private/key"), "hunter2");
  write(join(world.project, "notes"), "harmless");
  const paths = ["private/key:1-5", "notes;private/key", '"private/key"', "key", `file://${world.project}/private/key`];
  const steps = [
    ...paths.map((path) => read(path)),
    { tool: "grep", input: { pattern: "hunt", path: "notes; private/*" } },
    { tool: "bash", input: { command: "cat key", cwd: "private" } },
  ];
  const agent = await connected(host, "omp", [...steps, read("notes:1-5")], "--guard", "--deadline", "1s");
  await agent.print().exit;
  expect(agent.results().map(({ text }) => text)).toEqual([
    ...steps.map(() => expect.stringContaining("wicket")),
    expect.stringContaining("harmless"),
  ]);
  expect(agent.allResults()).not.toContain("hunter");
});

test("a guess at a missing file finds none that git ignores, which the policy's search would skip", async () => {
  const { world, host } = await hostWithPhone();
  await host.run(["policy", "add", "deny", "Read(**/private/**)"]).all();
  execFileSync("git", ["init", "-q"], { cwd: world.project, env: world.env });
  write(join(world.project, ".gitignore"), "private\n");
  write(join(world.project, "private/key"), "hunter2");
  const agent = await connected(host, "omp", [read("key"), { tool: "grep", input: { pattern: "hunt" } }]);
  await agent.print().exit;
  expect([agent.results().length, agent.allResults()]).toEqual([2, expect.not.stringContaining("hunter")]);
});

test("a call through another tool is checked too", async () => {
  const { world, host } = await hostWithPhone();
  await host.run(["policy", "add", "deny", "Bash(touch *)"]).all();
  const code = 'await tool.bash({ command: "tou" + "ch nested" })';
  const steps = [{ tool: "eval", input: { language: "js", code } }, create("xd://bash", '{"command":"touch nested"}')];
  const agent = await connected(host, "omp", steps);
  await agent.print().exit;
  expect(agent.results().map(({ text }) => text)).toEqual(Array(2).fill(expect.stringContaining("policy denies")));
  expect(made(world, "nested")).toBe(false);
});

test("an answer counts after the 30 s that oh-my-pi gives an extension by default", async () => {
  const { world, host, next, answer } = await hostWithPhone();
  write(join(world.project, "a"), "");
  const agent = await connected(host, "omp", [shell("rm a")], "--guard");
  const settings = () => readFileSync(join(world.env.HOME, ".omp/agent/config.yml"), "utf8");
  const turn = agent.print().exit;
  const { asked_at } = await next();
  await expect.poll(() => Date.now() / 1000 - asked_at, SLOW).toBeGreaterThan(35);
  await answer({ command: "rm a" }, "allow");
  await turn;
  expect([made(world, "a"), settings()]).toEqual([false, expect.not.stringContaining("toolCallTimeoutMs")]);
});

test("cancelling the turn takes its prompt off the phone", async () => {
  const { world, host, next, prompts } = await hostWithPhone();
  write(join(world.project, "a"), "");
  const desk = (await connected(host, "omp", [shell("rm a")], "--guard")).terminal();
  await next();
  desk.press("Escape");
  await expect.poll(prompts, SLOW).toEqual([]);
  expect(made(world, "a")).toBe(true);
});

test("its own prompts stay, even for a call that a rule of wicket's allows", async () => {
  const { world, host } = await hostWithPhone();
  await host.run(["policy", "add", "allow", "Bash(touch asked)"]).all();
  const agent = await connected(host, "omp", [shell("touch asked")], "--guard");
  await expect.poll(agent.terminal("--approval-mode", "always-ask").screen, SLOW).toContain("Approve");
  expect(made(world, "asked")).toBe(false);
});
