/** What must hold alike for every agent. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { acpEditor, afterConnect, bash, claudeCode, codex, copilot, made, opencode } from "../support/agents";
import { hostWithPhone } from "../support/native";
import type { Host } from "../support/world";

const FEEDBACK = "Not now, run the tests first";
const openBash = (command: string) => ({ tool: "bash", input: { command, description: "A summary" } });

/** Each starts one turn that runs these commands. With `guard`, the agent's own prompts are skipped. */
const AGENTS = {
  async claude(host: Host, commands: string[], guard: string[]) {
    const agent = await claudeCode(host, commands.map(bash), ...guard);
    return { ...agent, turn: agent.print(guard.length ? "bypassPermissions" : "default").exit };
  },
  async codex(host: Host, commands: string[], guard: string[]) {
    const escalated = guard.length ? {} : { sandbox_permissions: "require_escalated", justification: "A summary" };
    const agent = await codex(
      host,
      commands.map((cmd) => ({ tool: "exec_command", input: { cmd, ...escalated } })),
      ...guard,
    );
    // At the desk, its prompts would not reach the phone.
    if (!guard.length) await host.run(["away"]).all();
    const turn = agent.exec(...(guard.length ? ["--dangerously-bypass-approvals-and-sandbox"] : [])).exit;
    return { ...agent, turn };
  },
  async copilot(host: Host, commands: string[], guard: string[]) {
    const agent = await copilot(host, commands.map(openBash), ...guard);
    if (!guard.length) await host.run(["away"]).all();
    return { ...agent, turn: agent.print(...(guard.length ? ["--allow-all"] : [])).exit };
  },
  async opencode(host: Host, commands: string[], guard: string[]) {
    const agent = await opencode(host, commands.map(openBash), ...guard);
    return { ...agent, turn: agent.go() };
  },
  async acp(host: Host, commands: string[], guard: string[]) {
    const agent = await acpEditor(host, commands.map(openBash), ...guard);
    return { ...agent, turn: agent.go() };
  },
};

describe.for(Object.entries(AGENTS))("%s", ([name, start]) => {
  const allTold = (agent: { results(): { text: string }[]; requests(): string }) =>
    agent
      .results()
      .map(({ text }) => text)
      .join("\n") + agent.requests();

  test("allow, allow always, a rule's denial and deny with feedback", async () => {
    const { world, host, answer, runs, decisions } = await hostWithPhone();
    writeFileSync(join(world.project, ".env"), "KEY=hunter2");
    const again = "mkdir -p again";
    const agent = await start(host, ["touch once", again, again, "cat .env", "touch never"], []);
    await answer({ command: "touch once", can_stop: true }, "allow");
    await answer({ command: again, always: [expect.stringContaining("mkdir")] }, "always");
    await expect
      .poll(runs)
      .toMatchObject([{ state: "waiting", calls: [{}, {}, {}, { what: "cat .env", denied: true }, {}] }]);
    await answer({ command: "touch never" }, "deny", "--feedback", FEEDBACK);
    await expect.poll(runs).toMatchObject([{ state: "finished", message: "Finished." }]);
    await host.run(["back"]).all();
    await agent.turn;

    expect(["once", "again", "never"].map((file) => made(world, file))).toEqual([true, true, false]);
    for (const words of [FEEDBACK, ".env*"]) expect(allTold(agent)).toContain(words);
    expect(allTold(agent)).not.toContain("hunter2");
    expect(await decisions()).toEqual(["allow Tablet", "allow Tablet", "allow policy", "deny policy", "deny Tablet"]);
  });

  test("deny and stop lets no further call run", async () => {
    const { world, host, answer, decisions } = await hostWithPhone();
    await host.run(["policy", "add", "allow", "Bash(touch second)"]).all();
    const agent = await start(host, ["touch first", "touch second"], []);
    await answer({ command: "touch first" }, "stop");
    await host.run(["back"]).all();
    await agent.turn;
    expect([made(world, "first"), made(world, "second"), await decisions()]).toEqual([false, false, ["deny Tablet"]]);
  });

  test("a working run is stopped at its next call", async () => {
    const { world, host, phone, runs } = await hostWithPhone();
    writeFileSync(
      join(world.project, "slow.sh"),
      "touch began; timeout 60 sh -c 'until [ -e go ]; do sleep 0.1; done'",
    );
    const agent = await start(host, ["sh slow.sh", "touch second"], ["--guard"]);
    await expect.poll(() => made(world, "began"), { timeout: 60_000 }).toBe(true);
    const [run] = await runs();
    expect(run).toMatchObject({ state: "working", request: "go", calls: [{ what: "sh slow.sh" }] });
    await phone("stop", run.id).all();
    writeFileSync(join(world.project, "go"), "");
    await agent.turn;
    expect(made(world, "second")).toBe(false);
  });

  test("guard mode passes the harmless, asks about the risky, and denies when nobody answers", async () => {
    const { world, host, answer, next, decisions } = await hostWithPhone();
    for (const file of ["a", "b", "c"]) writeFileSync(join(world.project, file), "");
    const agent = await start(host, ["touch harmless", "rm a", "rm b", "rm c"], ["--guard", "--deadline", "5s"]);
    await answer({ command: "rm a", flags: ["deletes"], deadline: expect.any(Number) }, "allow");
    await answer({ command: "rm b" }, "deny", "--feedback", FEEDBACK);
    expect((await next()).command).toBe("rm c");
    await agent.turn;
    expect(["harmless", "a", "b", "c"].map((file) => made(world, file))).toEqual([true, false, true, true]);
    for (const words of [FEEDBACK, "nobody answered"]) expect(allTold(agent)).toContain(words);
    expect(await decisions()).toEqual(["allow guard", "allow Tablet", "deny Tablet", "unanswered timed out"]);
  });

  test("guard mode denies with no daemon", async () => {
    const { world, host } = await hostWithPhone();
    await host.daemon?.stop();
    const agent = await start(host, ["touch harmless"], ["--guard"]);
    await agent.turn;
    expect([made(world, "harmless"), allTold(agent)]).toEqual([false, expect.stringContaining("wicket up")]);
  });

  test.skipIf(name === "acp")("guard mode denies when the hook cannot even start", async () => {
    const { world, host } = await hostWithPhone();
    afterConnect(host, (settings) => settings.replaceAll(/\/wicket(?=["\s])/g, "/gone"));
    const agent = await start(host, ["touch harmless"], ["--guard"]);
    await agent.turn;
    expect([made(world, "harmless"), agent.results().length]).toEqual([false, 1]);
  });
});
