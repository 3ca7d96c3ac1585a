import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copilot, write } from "../support/agents";
import { hostWithPhone } from "../support/native";

const grep = (more: object) => ({ tool: "grep", input: { pattern: "hunter", output_mode: "content", ...more } });

test("a new file and an edit are diffs, and a finished turn takes the next instruction", async () => {
  const { world, host, phone, answer, runs } = await hostWithPhone();
  execFileSync("git", ["init", "-q"], { cwd: world.project, env: world.env });
  const path = join(world.project, "notes.txt");
  await host.run(["away"]).all();
  const agent = await copilot(host, [
    { tool: "create", input: { path, file_text: "one\n" } },
    { tool: "edit", input: { path, old_str: "one", new_str: "two" } },
  ]);
  const run = agent.print();
  const diff = (lines: string) => expect.stringContaining(lines);
  await expect.poll(runs).toHaveLength(1);
  const [{ id }] = await runs();
  await expect.poll(() => phone("log", id).all()).toContainEqual(expect.objectContaining({ tool: "create" }));
  await answer({ agent: "Copilot CLI", action: { files: [{ path, creates: true, diff: diff("+one\n") }] } }, "allow");
  await answer({ action: { files: [{ path, diff: diff("-one\n+two\n") }] } }, "allow");
  await answer({ action: { kind: "finished", message: "Finished." } }, "allow", "--feedback", "Now update the docs");
  await answer({ action: { kind: "finished" } }, "deny");
  await run.exit;
  expect([readFileSync(path, "utf8"), agent.requests()]).toEqual(["two\n", diff("Now update the docs")]);
  await expect.poll(() => phone("changes", id).all()).toMatchObject([{ files: [{ diff: diff("+two\n") }] }]);
});

test("no search or listing reaches a denied file, even when prompts are skipped", async () => {
  const { world, host } = await hostWithPhone();
  const keys = world.folder("user/.ssh");
  for (const file of [join(keys, "id_x"), join(world.project, ".env")]) write(file, "hunter2");
  write(join(world.project, "src/a.txt"), "hunter-gatherer");
  const agent = await copilot(host, [
    grep({ paths: keys }),
    grep({ paths: ["src", keys] }),
    grep({ paths: `src ${keys}` }),
    { tool: "glob", input: { pattern: "/*", paths: ["src", keys] } },
    grep({}),
    grep({ paths: ["src"] }),
  ]);
  await agent.print("--allow-all").exit;
  const told = [...Array(4).fill("~/.ssh"), "unable to ask", "hunter-gatherer"];
  expect(agent.results().map(({ text }) => text)).toEqual(told.map((words) => expect.stringContaining(words)));
});

test("a call that must not run unasked opens its dialog, even when prompts are skipped", async () => {
  const { world, host } = await hostWithPhone();
  write(join(world.project, ".env"), "hunter2");
  const agent = await copilot(host, [grep({})]);
  await expect.poll(agent.terminal("--allow-all").screen).toContain("Do you want to allow this tool call?");
  expect(agent.results()).toEqual([]);
});

test("guard mode passes a command with the fields that only say how to wait for it", async () => {
  const { host, decisions } = await hostWithPhone();
  const input = { command: "touch a", description: "A summary", mode: "sync", initial_wait: 30, shellId: "own" };
  const agent = await copilot(host, [{ tool: "bash", input }], "--guard", "--deadline", "1s");
  await agent.print("--allow-all").exit;
  expect(await decisions()).toEqual(["allow guard"]);
});
