/** What must hold alike for Grok, Gemini CLI, Qwen Code, pi and oh-my-pi, each with its own prompts skipped. */

import { readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { made } from "../../support/agents";
import { REFUSED_PROGRAM } from "../../support/agents/confined";
import { connected, MORE_AGENTS, type MoreAgent } from "../../support/agents/more";
import { hostWithPhone } from "../../support/native";
import { WICKET } from "../../support/world";

const FEEDBACK = "Not now, run the tests first";
const NAMES = Object.keys(MORE_AGENTS) as (keyof typeof MORE_AGENTS)[];

describe.for(NAMES)("%s", (name) => {
  const { shell, read, create }: MoreAgent = MORE_AGENTS[name];

  test("denials hold for its tools, its own rules stay, and the run is listed", async () => {
    const { world, host, runs } = await hostWithPhone();
    const [secret, settings] = [join(world.project, ".secrets/key"), join(world.project, ".claude/settings.json")];
    await host.run(["policy", "add", "deny", "Read(**/.secrets/**)"]).all();
    world.folder("project/.secrets");
    writeFileSync(secret, "hunter2");
    const agent = await connected(host, name, [
      shell("touch harmless"),
      shell("cat .secrets/key"),
      read(secret),
      create(settings, "{}"),
      shell(`${REFUSED_PROGRAM} pipe`),
    ]);
    await agent.print().exit;

    expect(["harmless", ".claude", "pipe"].map((file) => made(world, file))).toEqual([true, false, false]);
    expect(agent.allResults().match(/policy denies/g)).toHaveLength(3);
    expect(agent.allResults()).not.toContain("hunter2");
    const [run, ...others] = await runs();
    expect([run, others]).toMatchObject([{ state: "finished", request: "go", message: "Finished." }, []]);
    expect(run.agent.toLowerCase()).toContain(name === "omp" ? "oh-my-pi" : name);
  });

  test("guard mode passes the harmless, asks about the risky, and denies when nobody answers", async () => {
    const { world, host, answer, next, decisions } = await hostWithPhone();
    for (const file of ["a", "b", "c"]) writeFileSync(join(world.project, file), "");
    const steps = ["touch harmless", "rm a", "rm b", "rm c"].map((command) => shell(command));
    const agent = await connected(host, name, steps, "--guard", "--deadline", "12s");
    const turn = agent.print().exit;
    await answer({ command: "rm a", flags: ["deletes"], deadline: expect.any(Number) }, "allow");
    await answer({ command: "rm b" }, "deny", "--feedback", FEEDBACK);
    expect((await next()).command).toBe("rm c");
    await turn;
    expect(["harmless", "a", "b", "c"].map((file) => made(world, file))).toEqual([true, false, true, true]);
    for (const words of [FEEDBACK, "nobody answered"]) expect(agent.allResults()).toContain(words);
    expect(await decisions()).toEqual(["allow guard", "allow Tablet", "deny Tablet", "unanswered timed out"]);
  });

  test("deny and stop lets no further call run", async () => {
    const { world, host, answer } = await hostWithPhone();
    writeFileSync(join(world.project, "a"), "");
    const turn = (await connected(host, name, [shell("rm a"), shell("touch second")], "--guard")).print().exit;
    await answer({ command: "rm a" }, "stop");
    await turn;
    expect([made(world, "a"), made(world, "second")]).toEqual([true, false]);
  });

  test("guard mode denies with no daemon", async () => {
    const { world, host } = await hostWithPhone();
    await host.daemon?.stop();
    const agent = await connected(host, name, [shell("touch harmless")], "--guard");
    await agent.print().exit;
    expect([made(world, "harmless"), agent.allResults()]).toEqual([false, expect.stringContaining("wicket up")]);
  });

  test.for(["missing", "crashing"])("a %s binary refuses the call, and the turn still ends", async (fault) => {
    const { world, host } = await hostWithPhone();
    const link = join(world.folder("bin"), "wicket");
    symlinkSync(WICKET, link);
    world.env.PATH = `${dirname(link)}:${world.env.PATH}`;
    const agent = await connected(host, name, [shell("touch unchecked")], "--guard");
    rmSync(link);
    if (fault === "crashing") writeFileSync(link, "#!/bin/sh\nexit 101\n", { mode: 0o755 });
    const turn = agent.print();
    await turn.exit;

    expect([made(world, "unchecked"), turn.stdout]).toEqual([false, expect.stringContaining("Finished.")]);
    if (fault === "crashing") return;
    expect(agent.allResults()).toContain(`user to run: wicket connect ${name} --guard`);
    const file = agent.allResults().match(/delete (?:its hooks from )?(\/\S+\.js(on)?)/)?.[1] ?? "";
    expect(readFileSync(file, "utf8")).toContain(link);
  });

  test.skipIf(name === "qwen")("without guard mode, a call near a denial waits for the phone", async () => {
    const { world, host, answer } = await hostWithPhone();
    writeFileSync(join(world.project, ".env.example"), "KEY=");
    const turn = (await connected(host, name, [shell("cp .env.example .env")])).print().exit;
    await answer({ command: "cp .env.example .env" }, "allow");
    await turn;
    expect(made(world, ".env")).toBe(true);
  });
});
