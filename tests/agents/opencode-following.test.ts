import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { followedRun, followersOf, made, opencode, opencodeAtDesk, write } from "../support/agents";
import { doctor } from "../support/doctor";
import { hostWithPhone } from "../support/native";

const bash = (command: string) => ({ tool: "bash", input: { command, description: "A summary" } });
const containing = (words: string) => expect.stringContaining(words);

test("the phone follows and steers opencode's terminal UI, which shows the same conversation", async () => {
  const { world, host, phone, answer, prompts } = await hostWithPhone();
  const gate = (name: string) => join(world.dir, name);
  const sum = join(world.project, "sum.txt");
  execFileSync("git", ["init", "-q", world.project]);
  write(sum, "title\n2 + 2 = 5\n");
  write(join(world.project, "test.sh"), "echo 'FAIL: expected 4, got 5'; exit 3");
  const agent = await opencodeAtDesk(world, [
    { say: "An earlier answer." },
    {
      when: "Run the tests",
      steps: [
        bash("sh test.sh"),
        { tool: "task", input: { description: "Find the cause", prompt: "Search the sums", subagent_type: "explore" } },
        { say: ["The new test FAILS. ", { until: gate("streamed") }, "I will push anyway."] },
      ],
    },
    { when: "Search the sums", steps: [{ say: "It is in sum.txt." }] },
    {
      when: "Fix the sum instead",
      steps: [{ tool: "write", input: { filePath: sum, content: "title\n2 + 2 = 4\n" } }, { say: "Fixed." }],
    },
    { when: "Now tidy up", steps: [{ say: ["Tidying. ", { until: gate("stopped") }], ...bash("touch tidied") }] },
    { when: "/exit", steps: [bash("touch resumed"), { say: "I see the photo." }] },
  ]);
  expect(await agent.run("An earlier question").exit).toBe(0);
  await host.run(["connect", "opencode"]).all();

  const desk = agent.terminal("--continue");
  await expect.poll(desk.screen, { timeout: 90_000 }).toContain("An earlier answer.");
  desk.press("Run the tests");
  await expect.poll(desk.screen).toContain("Run the tests");
  desk.press("Enter");
  const run = await followedRun(world, phone);
  await run.shows({ kind: "words", text: "The new test FAILS. " });
  await run.shows({ kind: "result", output: containing("expected 4, got 5"), exit_code: 3, failed: true });
  const subagent = (await run.log()).find(({ kind }) => kind === "subagent");
  expect(subagent).toMatchObject({ name: "explore: Find the cause" });
  await run.shows({ kind: "words", subagent: subagent.id, text: "It is in sum.txt." });

  expect(await run.send("Fix the sum instead", "--wait", "30s")).toMatchObject({ state: "delivered", as_user: true });
  await expect.poll(desk.screen).toContain("Fix the sum instead");
  write(gate("streamed"), "");
  await expect.poll(run.info).toMatchObject({ state: "finished", message: "Fixed." });
  const diff = "@@ -1,2 +1,2 @@\n title\n-2 + 2 = 5\n+2 + 2 = 4\n";
  await run.shows({ kind: "call", action: { kind: "edit", path: sum, creates: false, diff } });
  expect(await phone("changes", run.id).all()).toMatchObject([{ files: [{ path: "sum.txt", added: 1, removed: 1 }] }]);

  await host.daemon?.stop();
  await host.up();
  await expect.poll(run.info).toMatchObject({ steering: { arrives: "any_time" } });
  await host.run(["away"]).all();
  await answer({ action: { kind: "finished", message: "Fixed." } }, "allow", "--feedback", "Now tidy up");
  await run.shows({ kind: "words", text: "Tidying. " });
  await phone("stop", run.id).all();
  write(gate("stopped"), "");
  await run.shows({ kind: "notice", text: "The turn was interrupted." });
  await expect.poll(run.info).toMatchObject({ state: "finished", stopping: true });

  expect(await run.send("/exit", "--image", run.photo, "--wait", "30s")).toMatchObject({ state: "delivered" });
  await expect.poll(desk.screen).toContain("I see the photo.");
  expect([agent.sawImage(), made(world, "tidied"), made(world, "resumed")]).toEqual([true, false, true]);
  await expect
    .poll(run.said)
    .toEqual([
      expect.stringMatching(/^request: .?An earlier question/),
      "words: An earlier answer.",
      "request: Run the tests",
      "words: The new test FAILS. I will push anyway.",
      "message: Fix the sum instead",
      "words: Fixed.",
      "message: Now tidy up",
      "words: Tidying. ",
      "message: /exit",
      "words: I see the photo.",
    ]);

  const [follower, ...others] = followersOf(host);
  expect(others).toEqual([]);
  const parent = /^PPid:\s+(\d+)/m.exec(readFileSync(`/proc/${follower}/status`, "utf8"))?.[1];
  expect(readFileSync(`/proc/${parent}/cmdline`, "utf8")).toContain("opencode");
  process.kill(Number(parent), "SIGKILL");
  await expect.poll(() => followersOf(host)).toEqual([]);
  expect(await run.info()).toMatchObject({ steering: { arrives: "never" } });

  // A script opens the session again. It exits by itself although the owner is away, and nothing is logged twice.
  const before = await run.said();
  expect(await agent.run("--continue", "Again").exit).toBe(0);
  await expect.poll(run.said).toEqual([...before, "request: Again", "words: I see the photo."]);
  await expect.poll(() => followersOf(host)).toEqual([]);
  // Only a script's last words are still news after it has exited.
  await expect.poll(prompts).toMatchObject([{ action: { kind: "finished", no_reply: true } }]);
});

test("a message keeps a session's agent, a subagent's prompt has its name, and a rate limit reaches the inbox", async () => {
  const { world, host, phone, answer, prompts } = await hostWithPhone();
  await host.run(["away"]).all();
  const task = { tool: "task", input: { description: "Look", prompt: "Make a mark", subagent_type: "general" } };
  const agent = await opencode(host, [
    task,
    { when: "Make a mark", steps: [bash("touch mark")] },
    { when: "Only plan", steps: [{ say: "A plan." }] },
    { when: "Go on", steps: [{ status: 429 }] },
  ]);
  const turn = agent.go();
  await answer({ context: { subagent: "general" }, command: "touch mark" }, "allow");
  await turn;
  const run = await followedRun(world, phone);
  const [{ id }] = await agent.call("/session?roots=true");
  const model = { providerID: "anthropic", modelID: "claude-haiku-4-5" };
  await agent.call(`/session/${id}/message`, { agent: "plan", model, parts: [{ type: "text", text: "Only plan" }] });
  // Five requests to the model, two of them the subagent's.
  await run.shows({ kind: "usage", input: 5, output: 5 });

  expect(await run.send("Go on", "--wait", "30s")).toMatchObject({ state: "delivered" });
  const limited = { action: { kind: "at_desk", reason: containing("Too Many Requests") } };
  await expect.poll(prompts).toMatchObject([limited]);
  const messages: { info: { role: string } }[] = await agent.call(`/session/${id}/message`);
  expect(messages.findLast(({ info }) => info.role === "user")).toMatchObject({ info: { agent: "plan", model } });
  await agent.abort();
  await expect.poll(run.info).toMatchObject({ state: "finished" });
  expect((await run.log()).filter(({ kind }) => kind === "notice")).toMatchObject([{ text: limited.action.reason }]);

  const plugin = join(world.env.HOME, ".config/opencode/plugins/wicket.js");
  expect((await doctor(host)).opencode).toMatch(/^ok/);
  await host.run(["connect", "opencode", "--guard", "--deadline", "5m"]).all();
  write(plugin, readFileSync(plugin, "utf8").replace('"--follow"', '"--other"'));
  expect((await doctor(host)).opencode).toMatch(/^warning.*`wicket connect opencode --guard --deadline 300s`/);
});
