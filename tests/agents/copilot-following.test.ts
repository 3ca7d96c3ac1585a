import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { copilot, made, write } from "../support/agents";
import { hostWithPhone } from "../support/native";

const SLOW = { timeout: 60_000 };
const bash = (command: string) => ({ tool: "bash", input: { command, description: "A summary" } });
const containing = (text: string) => expect.stringContaining(text);

test("the phone follows and steers a run in its terminal, and the inbox says only what waits", {
  timeout: 240_000,
}, async () => {
  const { world, host, phone, prompts, runs, answer } = await hostWithPhone();
  const path = join(world.project, "sum.txt");
  write(path, "one\ntwo\n1 + 1 = 3\n");
  write(
    join(world.project, "check.sh"),
    "touch ../began; timeout 120 sh -c 'until [ -e ../go ]; do sleep 0.1; done'; echo 'FAIL: the sum'; exit 3",
  );
  execFileSync("git", ["init", "-q"], { cwd: world.project, env: world.env });
  const task = { agent_type: "task", name: "look", description: "Look around", prompt: "Make the note" };
  const agent = await copilot(host, [
    { say: "I will run the check.", ...bash("sh check.sh") },
    { tool: "edit", input: { path, old_str: "= 3", new_str: "= 2" } },
    { tool: "task", input: task },
    { say: "The sum is mended." },
    { when: "Make the note", steps: [bash("touch note"), { say: "Noted." }] },
    { when: "Now tidy up", steps: [bash("touch never")] },
  ]);
  await host.run(["back"]).all();
  const desk = agent.terminal("--allow-tool", "shell(sh:*)");

  // Copilot's own rule allows the command, after the hook has left it to the desk.
  await expect.poll(() => made(world, "../began"), SLOW).toBe(true);
  await expect.poll(runs).toMatchObject([{ state: "working" }]);
  const [{ id }] = await runs();
  const log = () => phone("log", id).all();
  const correction = "Mend the sum, not the check";
  expect(await phone("send", id, correction).all()).toMatchObject([{ state: "queued", as_user: false }]);
  expect(await prompts()).toEqual([]);
  await host.run(["back"]).all();
  write(join(world.dir, "go"), "");

  // The edit opens a dialog, which an owner who leaves is told of until it is answered.
  await expect.poll(desk.screen, SLOW).toContain("Do you want to");
  expect(agent.results()[0].text).toContain(correction);
  await host.run(["away"]).all();
  await expect.poll(prompts).toMatchObject([{ action: { kind: "at_desk", reason: containing("sum.txt") } }]);
  desk.press("Enter");

  await expect.poll(prompts, SLOW).toMatchObject([{ command: "touch note", context: { run: id } }]);
  await answer({ command: "touch note" }, "allow");
  await expect.poll(prompts, SLOW).toMatchObject([{ action: { kind: "finished", message: "The sum is mended." } }]);
  expect(await phone("changes", id).all()).toMatchObject([
    {
      files: [
        { path: "note", creates: true },
        { path: "sum.txt", diff: containing("-1 + 1 = 3\n+1 + 1 = 2\n") },
      ],
    },
  ]);
  await phone("send", id, "Now tidy up").all();
  await expect.poll(prompts, SLOW).toMatchObject([{ command: "touch never" }]);
  for (const words of ["I will run the check.", "The sum is mended.", "Now tidy up"]) {
    await expect.poll(desk.screen).toContain(words);
  }

  // No hook tells of a turn that is ended at the desk.
  await host.run(["back"]).all();
  await expect.poll(desk.screen, SLOW).toContain("Do you want to");
  desk.press("Escape");
  await expect.poll(runs, SLOW).toMatchObject([{ state: "finished" }]);
  expect([made(world, "never"), await prompts()]).toEqual([false, []]);

  const entries = await log();
  const ofKind = (kind: string) => entries.filter((entry) => entry.kind === kind);
  const [{ id: subagent }] = ofKind("subagent");
  expect(ofKind("subagent")).toMatchObject([{ name: "Look around" }]);
  expect(ofKind("request")).toMatchObject([{ text: "go" }, { text: "Make the note", subagent }]);
  expect(ofKind("words")).toMatchObject([
    { text: "I will run the check." },
    { text: "Noted.", subagent },
    { text: "The sum is mended." },
  ]);
  expect(ofKind("result")[0]).toMatchObject({ output: "FAIL: the sum", exit_code: 3, failed: true });
  expect(ofKind("call").findLast(({ tool }) => tool === "edit").action.diff).toContain(
    " two\n-1 + 1 = 3\n+1 + 1 = 2\n",
  );
  const delivered = ofKind("message").filter(({ state }) => state.kind === "delivered");
  expect(delivered).toMatchObject([{ text: correction }, { text: "Now tidy up" }]);
  expect(ofKind("usage").at(-1).output).toBeGreaterThanOrEqual(7);
  expect(ofKind("skipped")).toEqual([]);
});
