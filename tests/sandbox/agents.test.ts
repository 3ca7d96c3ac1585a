/** Each real agent in its terminal UI, under `wicket run`, for a user who is not root. */

import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { made } from "../support/agents";
import {
  API_KEY,
  CONFINED_AGENTS,
  type ConfinedAgent,
  REFUSED_PROGRAM,
  setUpAgent,
  USERS_INSTRUCTION,
} from "../support/agents/confined";
import { MORE_CONFINED_AGENTS } from "../support/agents/more";
import { registry, runnersOf, sandboxHost } from "../support/sandbox";

const SLOW = { timeout: 90_000 };
const AGENTS = process.env.MODE === "full" ? MORE_CONFINED_AGENTS : CONFINED_AGENTS;

describe.for(Object.entries<ConfinedAgent>(AGENTS))("%s", ([, agent]) => {
  test("installs, edits, tests, commits and pushes, and only the push is asked about", async () => {
    const { world, host, remote, confinedTerminal, answer, prompts, runs } = await sandboxHost({
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({ name: "shop", scripts: { test: "node test.js" } }),
      "test.js": "console.log('the total is', require('./total.js')([20, 22]))\n",
    });
    const packages = await registry(world, "add", "module.exports = (a, b) => a + b\n");
    await host.run(["sandbox", "allow-host", packages.host]).all();
    const model = await setUpAgent(
      world,
      agent,
      [
        agent.shell("id -u; env"),
        agent.shell(`npm install --registry ${packages.url} add`),
        agent.create(join(world.project, "total.js"), "module.exports = (prices) => prices.reduce(require('add'))\n"),
        agent.shell("npm test"),
        agent.shell("git add -A && git commit -m 'Add the total' && git push"),
      ],
      { overTls: true },
    );
    const terminal = confinedTerminal(agent.args, model.env);
    const pushed = () => world.git("-C", remote, "log", "--format=%s");

    await expect.poll(async () => (await prompts()).length || terminal.screen(), SLOW).toBe(1);
    expect(pushed()).toBe("Begin");
    await answer({ command: "git push" }, "allow");
    await expect.poll(runs).toMatchObject([{ state: "finished", message: "Finished." }]);
    await expect.poll(pushed).toBe("Add the total\nBegin");

    expect(world.git("-C", remote, "show", "main:package.json")).toContain('"add"');
    const results = model.results().map(({ text }) => text);
    const [environment] = results;
    expect(results).toContainEqual(expect.stringContaining("the total is 42"));
    const answered = await host.run(["audit", "--kind", "allow", "--kind", "deny", "--kind", "unanswered"]).all();
    expect(answered.filter(({ by }) => by === "Tablet" || by === "desk")).toHaveLength(1);
    expect(await prompts()).toEqual([]);

    expect(model.keys()).toEqual([API_KEY]);
    expect(environment).toMatch(/^(Output: )?[1-9]\d*$/m);
    expect(environment).toContain("HTTPS_PROXY");
    expect(environment).not.toContain(API_KEY.slice(-20));
    for (const words of [USERS_INSTRUCTION, "wicket"]) expect(model.instructions() + model.requests()).toContain(words);
    for (const [name, text] of Object.entries(model.files))
      expect(readFileSync(join(world.env.HOME, name), "utf8")).toBe(text);
  });

  test("keeps the user's denials, asks about a destructive step, and lets a crossing outwait its timeout", async () => {
    const { world, remote, confinedTerminal, answer, prompts } = await sandboxHost();
    const model = await setUpAgent(world, agent, [
      agent.shell(`${REFUSED_PROGRAM} pipe`),
      agent.shell("touch draft && mkdir dist && touch dist/out.js"),
      agent.shell("rm -rf dist"),
      agent.shell("git clean -fd"),
      agent.shell("git push origin main:other", 1000),
    ]);
    const terminal = confinedTerminal(agent.args, model.env);

    await expect.poll(async () => (await prompts()).length || terminal.screen(), SLOW).toBe(1);
    // Claude Code opens its own dialog.
    if (agent !== CONFINED_AGENTS.claude) await expect.poll(terminal.screen).toContain("Ctrl-]: git clean -fd");
    await answer({ command: "git clean -fd" }, "deny", "--feedback", "Keep my draft");
    await expect.poll(prompts).toMatchObject([{ command: "git push origin main:other" }]);
    // Copilot tells the model that the command still runs only after 30 s.
    if (!agent.waitsForCommands) await expect.poll(model.results, SLOW).toHaveLength(5);
    await answer({ command: "git push origin main:other" }, "allow");
    await expect.poll(() => world.git("-C", remote, "branch")).toContain("other");

    expect(["pipe", "dist", "draft"].map((name) => made(world, name))).toEqual([false, false, true]);
    expect(model.results()[3].text).toContain("Keep my draft");
  });

  test("takes a phone's task as plain words, which no process has as an argument", { timeout: 400_000 }, async () => {
    const { world, host, phone, runs } = await sandboxHost({ "notes.txt": "words of the file\n" });
    const model = await setUpAgent(world, agent, []);
    const runners = runnersOf(host);
    await host.run(["project", "open", "--agent", agent.args[0] ?? ""], { env: model.env }).all();
    await host.run(["devices", "rights", "Tablet", "all,start"]).all();
    /** Starts a run, and ends it once its turn is over. */
    const start = async (task: string, ending: string, ...options: string[]) => {
      const starting = world.wicket("Tablet", ["phone", "start", ...options, "-"], { input: task });
      const [{ run }] = await starting.all();
      await expect.poll(model.requests, SLOW).toContain(ending);
      await expect.poll(runs, SLOW).toMatchObject([{ state: "finished" }]);
      expect(execFileSync("ps", ["-eww", "-o", "args"], { encoding: "utf8" })).not.toContain(ending);
      await phone("end", run).all();
      await expect.poll(runners).toBe(0);
      return run;
    };

    const [first, second] = [randomUUID(), randomUUID()];
    const lines = Array.from(
      { length: 60 },
      (_, number) => `Step ${number}: mend the café's 買い物 list, and test it.`,
    );
    lines.splice(30, 0, "", "", "", "", "", "", "    indented", "", "  - item");
    const run = await start(["/help with @notes.txt", ...lines, first].join("\n"), first);
    expect(model.requests()).toContain([...lines, first].join("\n"));
    expect(model.requests() + model.instructions()).not.toMatch(/words of the file|[\u1401-\u166c]/);
    await start(`!touch ran ${second}`, second, "--resume", run);
    expect(made(world, "ran")).toBe(false);
  });
});
