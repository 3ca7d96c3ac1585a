/** The real Claude Code in its terminal UI, followed and steered from the native phone. */

import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import {
  afterConnect,
  bash,
  claudeCode,
  hostWithOneRun,
  kill,
  made,
  OUTSIDE_TMUX,
  withoutLaterHooks,
  write,
} from "../support/agents";

const _PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
const SLOW = { timeout: 60_000 };
const LONG = { timeout: 240_000 };

/** A host whose one run can be read and sent messages. `sh wait.sh NAME` runs until that gate is opened. */
async function setUp() {
  const base = await hostWithOneRun();
  const { world, host, phone, run, entries } = base;
  write(join(world.project, "wait.sh"), 'touch "$1.began"; timeout 200 sh -c "until [ -e $1 ]; do sleep 0.1; done"');
  await host.run(["policy", "add", "allow", "Bash(sh *)"]).all();
  return {
    ...base,
    gate: (name: string) => ({ until: join(world.project, name) }),
    open: (name: string) => write(join(world.project, name), ""),
    texts: async (kind: string) => (await entries(kind)).map(({ text }) => text),
    send: async (text: string, ...more: string[]) =>
      (await phone("send", (await run()).id, "--wait", "1s", ...more, "--", text).all())[0],
    /** The latest state of each message. */
    states: async () => [
      ...new Map((await entries("message")).map((it) => [it.id, it.state.kind ?? it.state])).values(),
    ],
    agentPid: () =>
      Number.parseInt(
        readdirSync(join(world.env.HOME, ".claude/sessions")).find((it) => it.endsWith(".json")) ?? "",
        10,
      ),
  };
}

const times = (text: string, part: string) => text.split(part).length - 1;

test("the phone reads the whole conversation once, through a restart and a new follower", LONG, async () => {
  const { world, host, run, entries, texts, words, gate, open, answer, followers } = await setUp();
  write(join(world.project, "test.sh"), "echo 'FAILED: 1 + 1 is not 3'; exit 3");
  const file_path = join(world.project, "notes.txt");
  const claude = await claudeCode(host, [
    { say: "An earlier answer." },
    {
      when: "Run the tests",
      steps: [
        { say: ["First I run\n", gate("one"), "the tests.\n"], ...bash("sh test.sh") },
        { say: "The new test FAILS.", tool: "Write", input: { file_path, content: "one\n" } },
        bash("sh wait.sh two"),
        { tool: "Agent", input: { description: "Look around", prompt: "SUBTASK", subagent_type: "general-purpose" } },
        bash("sh wait.sh three"),
      ],
    },
    { when: "SUBTASK", steps: [{ say: "From the subagent.", ...bash("echo inside") }, { say: "Subtask done." }] },
  ]);
  const unheard = JSON.stringify({ disableAllHooks: true });
  expect(await claude.print("default", ["An earlier request", "--settings", unheard]).exit).toBe(0);
  const [project = ""] = readdirSync(join(world.env.HOME, ".claude/projects"));
  const [file = ""] = readdirSync(join(world.env.HOME, ".claude/projects", project)).filter((it) =>
    it.endsWith(".jsonl"),
  );
  const desk = claude.terminal("default", { args: ["Run the tests", "--resume", file.replace(".jsonl", "")] });

  await expect.poll(words, SLOW).toEqual(["An earlier answer.", "First I run\n"]);
  expect(await texts("request")).toEqual(["An earlier request", "Run the tests"]);
  open("one");
  await answer({ action: { kind: "edit" } }, "allow");
  await expect.poll(() => made(world, "two.began"), SLOW).toBe(true);
  await expect.poll(() => entries("result")).toHaveLength(2);
  expect((await entries("result"))[0]).toMatchObject({ output: "FAILED: 1 + 1 is not 3", exit_code: 3, failed: true });
  expect((await entries("call")).map(({ action }) => action)).toContainEqual({
    kind: "edit",
    path: file_path,
    creates: true,
    diff: "@@ -0,0 +1 @@\n+one\n",
  });

  await host.daemon?.stop();
  await host.up();
  open("two");
  await expect.poll(words, SLOW).toContain("Subtask done.");
  expect(followers()).toHaveLength(1);
  await expect
    .poll(async () => (await entries("call")).map(({ action }) => action.command))
    .toContain("sh wait.sh three");
  followers().forEach(kill);
  await expect.poll(followers).toEqual([]);
  open("three");
  await expect.poll(run, SLOW).toMatchObject({ state: "finished", request: "Run the tests" });
  await expect.poll(words).toContain("Finished.");

  expect((await words()).filter((text) => text !== "Finished.").map((text) => text.trim())).toEqual([
    "An earlier answer.",
    "First I run\nthe tests.",
    "The new test FAILS.",
    "From the subagent.",
    "Subtask done.",
  ]);
  const [subagent, ...others] = await entries("subagent");
  expect([subagent.name, others]).toEqual(["Look around", []]);
  expect((await entries("result")).filter((it) => it.subagent === subagent.id)).toMatchObject([
    { output: "inside", exit_code: 0 },
  ]);
  expect(await entries("result")).toHaveLength(6);
  expect(await texts("request")).toEqual(["An earlier request", "Run the tests", "SUBTASK"]);
  expect(await entries("skipped")).toEqual([]);
  // The scripted model counts one token each way: for five steps, the subagent's two, and the two turns' last words.
  expect((await entries("usage")).at(-1).output).toBe(8 + times((await words()).join(), "Finished."));

  kill(-desk.pid);
  await expect.poll(followers, SLOW).toEqual([]);
  expect((await run()).steering.arrives).toBe("never");
});

test("in tmux a message is the user's own input, only ever words, and never answers a dialog", LONG, async () => {
  const { world, host, run, send, states, texts, open, next, phone, photo } = await setUp();
  write(join(world.project, "private.txt"), "NOT FOR THE MODEL");
  const claude = await claudeCode(host, [
    bash("sh wait.sh one"),
    bash("touch wrong"),
    { when: "Use the other name", steps: [bash("touch right")] },
  ]);
  const desk = claude.terminal();
  await expect.poll(() => made(world, "one.began"), SLOW).toBe(true);
  expect(await send("Use the other name")).toMatchObject({ state: "queued", as_user: true });
  open("one");
  const prompt = await next();
  expect(prompt.command).toBe("touch right");
  expect(claude.requests()).toContain("The user sent a new message while you were working:\nUse the other name");
  expect(claude.results()[0].text).not.toContain("background");

  await expect.poll(desk.screen).toContain("Do you want to proceed?");
  expect(await send("1")).toMatchObject({ state: "queued" });
  // A dialog can open between the follower's look and its keys. This is what it would then be sent.
  desk.press("-l", "\x1b[200~1 raced \x1b[201~\x18\x13");
  await expect.poll(desk.screen).toContain("❯ 1 raced");
  expect([made(world, "right"), desk.screen()]).toEqual([false, expect.stringContaining("Do you want to proceed?")]);
  await phone("answer", prompt.id, "allow").all();
  await expect.poll(states, SLOW).toEqual(["delivered", "delivered"]);
  await expect.poll(run).toMatchObject({ state: "finished" });

  const long = `${"A long line. ".repeat(200)}\n\n\nThe end`;
  const hostile = ["!touch shell", "/clear", "exit", "See @private.txt \x1b[201~\r!touch pasted", photo, long];
  for (const text of hostile) await send(text);
  await expect.poll(states, SLOW).toEqual(Array(8).fill("delivered"));
  await expect.poll(claude.requests).toContain(long);
  for (const text of ["\\!touch shell", "\\/clear", "\\exit", "See \\@private.txt [201~\n!touch pasted"]) {
    expect(claude.requests()).toContain(text);
  }
  expect(claude.requests()).not.toMatch(/NOT FOR THE MODEL|pasted_content/);
  expect([made(world, "shell"), made(world, "pasted"), claude.sawImage()]).toEqual([false, false, false]);

  await expect.poll(run).toMatchObject({ state: "finished" });
  await send("What is in this photo?", "--image", photo);
  await expect.poll(claude.sawImage, SLOW).toBe(true);
  await expect.poll(desk.screen).toContain("❯ What is in this photo?");
  await expect.poll(states).toEqual(Array(9).fill("delivered"));
  expect(await texts("request")).toEqual(["go", "1 raced"]);
});

test(
  "nothing is typed over a draft, into a menu, into another pane, or into the shell behind a suspended agent",
  LONG,
  async () => {
    const { world, host, run, send, states, prompts, agentPid } = await setUp();
    await host.run(["away"]).all();
    const claude = await claudeCode(host, []);
    // With job control, as a person's shell has. It runs each line that it reads.
    const shell = ["bash", "-mc", '"$@"; while read -r line; do echo "$line" >>shell.txt; fg; done', "bash"];
    const desk = claude.terminal("default", { args: ["go", "--settings", '{"tui": "default"}'], launcher: shell });
    await expect.poll(run, SLOW).toMatchObject({ state: "finished", steering: { as_user: true } });
    const pid = agentPid();
    onTestFinished(() => kill(pid));
    const reasons = async () => (await prompts()).map(({ action }) => action.reason);

    desk.press("-l", "half a thought");
    await expect.poll(run, SLOW).toMatchObject({ steering: { arrives: "any_time", as_user: false } });
    await send("Past the draft");
    await expect.poll(claude.requests).toContain("Past the draft");
    expect(desk.screen()).toContain("❯\u00a0half a thought");
    expect(claude.requests()).not.toContain("half a thought");
    desk.press("C-u");
    await expect.poll(run, SLOW).toMatchObject({ state: "finished", steering: { as_user: true } });

    desk.press("-l", "/model");
    await expect.poll(desk.screen).toContain("❯\u00a0/model");
    desk.press("Enter");
    await expect.poll(desk.screen).toContain("esc to cancel");
    await send("After the menu");
    await expect.poll(reasons, SLOW).toEqual(["A menu or a dialog is open in its terminal."]);
    expect(await states()).toEqual(["delivered", "queued"]);
    desk.press("Escape");
    await expect.poll(claude.requests, SLOW).toContain("After the menu");
    await expect.poll(reasons).toEqual([undefined]);

    desk.tmux("split-window", "-d", "-l", "3", "cat");
    desk.tmux("set-option", "-w", "synchronize-panes", "on");
    await send("Not to both panes");
    await expect.poll(claude.requests, SLOW).toContain("their phone:\n\nNot to both panes");
    expect(desk.tmux("capture-pane", "-p", "-t", "%1").trim()).toBe("");
    desk.tmux("kill-pane", "-t", "%1");
    desk.tmux("set-option", "-w", "synchronize-panes", "off");
    await expect.poll(run, SLOW).toMatchObject({ state: "finished", steering: { as_user: true } });

    desk.press("C-z");
    await expect.poll(desk.screen).toContain("suspended");
    await send("After fg\ntouch typed");
    await expect.poll(reasons, SLOW).toEqual([expect.stringContaining("suspended")]);
    desk.press("Enter");
    await expect.poll(claude.requests, SLOW).toContain("After fg\ntouch typed");
    expect(readFileSync(join(world.project, "shell.txt"), "utf8")).toBe("\n");
  },
);

test("outside tmux a message arrives at the next step or wakes the run, also with older hooks", LONG, async () => {
  const { world, host, phone, run, send, states, texts, log, open, answer, photo } = await setUp();
  afterConnect(host, withoutLaterHooks);
  const claude = await claudeCode(host, [
    bash("sh wait.sh one"),
    bash("touch wrong"),
    { when: "Use the other name", steps: [bash("sh wait.sh two"), bash("sh wait.sh never")] },
    { when: "Go on", steps: [bash("sh wait.sh one")] },
    { when: "Read it at", steps: [{ tool: "Read", input: { file_path: { after: "Read it at " } } }] },
  ]);
  const desk = claude.terminal("default", { launcher: OUTSIDE_TMUX });
  await expect.poll(() => made(world, "one.began"), SLOW).toBe(true);
  expect(await send("Use the other name")).toMatchObject({ as_user: false });
  open("one");
  await expect.poll(() => made(world, "two.began"), SLOW).toBe(true);
  await phone("stop", (await run()).id).all();
  open("two");
  await expect.poll(run, SLOW).toMatchObject({ state: "finished", request: "Use the other name" });

  // The turn finished while the owner was at the desk.
  rmSync(join(world.project, "one.began"));
  await send("Go on");
  await expect.poll(() => made(world, "one.began"), SLOW).toBe(true);
  await expect.poll(run).toMatchObject({ state: "finished", request: "Go on", message: "Finished." });
  await expect.poll(desk.screen).toContain("Go on");
  await host.run(["away"]).all();
  await answer({ action: { kind: "finished" } }, "allow", "--feedback", "A late reply");
  await expect.poll(claude.requests).toContain("A late reply");
  await host.run(["back"]).all();

  await send("Look", "--image", photo);
  await answer({ action: { kind: "tool", name: "Read" } }, "allow");
  await expect.poll(claude.sawImage).toBe(true);
  expect(await states()).toEqual(Array(4).fill("delivered"));
  expect([times(claude.requests(), "Use the other name"), made(world, "never.began")]).toEqual([1, false]);
  expect(await texts("request")).toEqual(["go"]);
  expect(JSON.stringify(await log())).not.toMatch(/<task|<system|Another/);
});

test("where prompts are skipped and the pane is another program's, hooks carry messages", LONG, async () => {
  const { world, host, run, send, states, texts, open, answer } = await setUp();
  const claude = await claudeCode(host, [
    bash("sh wait.sh one"),
    { when: "Then wait", steps: [bash("sh wait.sh two")] },
  ]);
  // As in an editor that was started from tmux: the variables are inherited, and the terminal is another.
  const editor = ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])"];
  const args = ["go", "--settings", JSON.stringify({ skipDangerousModePermissionPrompt: true })];
  const desk = claude.terminal("bypassPermissions", { args, launcher: editor });
  await expect.poll(() => made(world, "one.began"), SLOW).toBe(true);
  await expect.poll(run).toMatchObject({ steering: { arrives: "next_call", as_user: false } });
  await send("Then wait");
  open("one");
  await expect.poll(() => made(world, "two.began"), SLOW).toBe(true);
  expect(await states()).toEqual(["delivered"]);

  await host.run(["away"]).all();
  open("two");
  await answer({ action: { kind: "finished" } }, "allow", "--feedback", "A reply");
  await expect.poll(claude.requests).toContain("A reply");
  await expect.poll(run).toMatchObject({ state: "finished", request: "A reply" });

  await host.run(["back"]).all();
  await expect.poll(run).toMatchObject({ steering: { arrives: "any_time" } });
  await send("Wake up");
  await expect.poll(claude.requests).toContain("Wake up");
  await expect.poll(run).toMatchObject({ state: "finished", request: "Wake up", steering: { arrives: "any_time" } });
  expect([await texts("request"), await texts("notice")]).toEqual([["go"], []]);
  expect(desk.screen()).not.toContain("Deliver this message");
});

test("an MCP server's question, an interruption and a rate limit each show as that", LONG, async () => {
  const { world, host, run, prompts, texts, send, gate } = await setUp();
  await host.run(["away"]).all();
  await host.run(["policy", "add", "allow", "mcp__tracker"]).all();
  const claude = await claudeCode(host, [
    { tool: "mcp__tracker__file", input: {} },
    { say: ["Never finished\n", gate("never")] },
    { when: "Once more", steps: [{ status: 429 }] },
  ]);
  const server = { command: "python3", args: [join(import.meta.dirname, "asking-server.py")] };
  const args = ["go", "--mcp-config", JSON.stringify({ mcpServers: { tracker: server } })];
  const desk = claude.terminal("default", { args, launcher: ["env", "CLAUDE_CODE_MAX_RETRIES=1"] });
  const actions = async () => (await prompts()).map(({ action }) => action);
  await expect
    .poll(actions, SLOW)
    .toEqual([{ kind: "at_desk", reason: "The MCP server tracker asks in the terminal: Which project?" }]);

  await expect.poll(desk.screen).toContain("Which project?");
  await expect
    .poll(() => (desk.screen().includes("Which project?") ? desk.press("Escape") : "closed"), { interval: 2000 })
    .toBe("closed");
  await expect.poll(actions).toEqual([]);
  await expect.poll(desk.screen).toContain("Never finished");
  desk.press("Escape");
  await expect.poll(run, SLOW).toMatchObject({ state: "finished" });
  expect(await texts("notice")).toEqual(["The turn was interrupted."]);

  await send("Once more");
  await expect
    .poll(actions, SLOW)
    .toMatchObject([{ kind: "finished", message: expect.stringContaining("rate limit") }]);
  await expect.poll(() => texts("notice")).toContainEqual(expect.stringContaining("429"));
  expect(made(world, "never")).toBe(false);
});

test("`claude -p` is followed to its last words, and is told a message after a call", LONG, async () => {
  const { world, host, run, send, words, open, followers } = await setUp();
  afterConnect(host, withoutLaterHooks);
  const claude = await claudeCode(host, [
    bash("sh wait.sh one"),
    { when: "Say goodbye", steps: [{ say: "Goodbye." }] },
  ]);
  const script = claude.print();
  await expect.poll(() => made(world, "one.began"), SLOW).toBe(true);
  expect(await send("Say goodbye")).toMatchObject({ state: "queued", as_user: false });
  open("one");
  expect(await script.exit).toBe(0);
  await expect.poll(followers).toEqual([]);
  expect([await words(), (await run()).steering.arrives]).toEqual([["Goodbye."], "never"]);
});
