/** The real Codex in its terminal UI and its own daemon, followed and steered from the native phone. */

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { codex, hostWithOneRun, kill, made, write } from "../support/agents";
import { tool } from "../support/tools";
import { ROOT } from "../support/world";

const SLOW = { timeout: 60_000 };
const LONG = { timeout: 300_000 };
const DIALOG = "Yes, proceed";
const THROUGH_DAEMON = { arrives: "any_time", as_user: true, takes_images: true };
const THROUGH_HOOKS = { arrives: "next_call", as_user: false, takes_images: false };

const inSandbox = (cmd: string) => ({ tool: "exec_command", input: { cmd } });
const shell = (cmd: string, more = {}) => ({
  tool: "exec_command",
  input: { cmd, sandbox_permissions: "require_escalated", justification: "A summary", ...more },
});
const patch = (body: string, more = {}) => ({
  tool: "exec_command",
  input: { cmd: `apply_patch <<'E'\n*** Begin Patch\n${body}\n*** End Patch\nE`, ...more },
});
const detail = (label: string, words: string) =>
  expect.arrayContaining([{ label, text: expect.stringContaining(words) }]);

/** A host whose one run can be read and sent messages. */
async function setUp() {
  const base = await hostWithOneRun();
  const { world, phone, run } = base;
  return {
    ...base,
    gate: (name: string) => ({ until: join(world.dir, name) }),
    open: (name: string) => write(join(world.dir, name), ""),
    send: async (text: string, ...more: string[]) =>
      (await phone("send", (await run()).id, text, "--wait", "60s", ...more).all())[0],
  };
}

/** Types a line. Codex takes an Enter that comes with the text for a part of a paste. */
async function type(desk: { screen(): string; press(...keys: string[]): string }, text: string) {
  await expect.poll(desk.screen, SLOW).toContain("Ask Codex");
  desk.press("-l", text);
  await expect.poll(desk.screen).toContain(`› ${text}`);
  await expect.poll(() => desk.screen().includes("Ask Codex") || desk.press("Enter"), { interval: 500 }).toBe(true);
}

test("the phone reads a failing test, corrects the run, wakes it, and lets go with its terminal", LONG, async () => {
  const { world, host, phone, answer, prompts, run, log, entries, words, gate, open, send, followers } = await setUp();
  write(join(world.project, "sum.txt"), "1 + 1 = 3\n");
  for (const args of ["init -q", "add .", "-c user.name=a -c user.email=a@b commit -qm first"]) {
    execFileSync("git", args.split(" "), { cwd: world.project, env: world.env });
  }
  const agent = await codex(host, [
    { say: "Running the tests.", ...inSandbox("echo 'FAIL: expected 2'; exit 3") },
    { say: ["I will delete ", gate("never"), "the test."] },
    { when: "fix the sum", steps: [patch("*** Update File: sum.txt\n@@\n-1 + 1 = 3\n+1 + 1 = 2"), { say: "Fixed." }] },
    { when: "like this photo", steps: [{ say: ["Looking ", gate("look"), "at it."] }] },
  ]);
  await agent.trustHooks("thread_unload_delay_secs = 1");
  const desk = agent.plainTerminal("go");

  await expect.poll(words, { timeout: 120_000 }).toEqual(["Running the tests.", "I will delete "]);
  expect(await entries("result")).toMatchObject([{ output: "FAIL: expected 2\n", exit_code: 3, failed: true }]);
  expect(await run()).toMatchObject({ state: "working", steering: THROUGH_DAEMON });

  expect(await send("No, fix the sum")).toMatchObject({ state: "delivered", as_user: true });
  await expect.poll(desk.screen).toContain("› No, fix the sum");
  await expect.poll(desk.screen).toContain(DIALOG);
  const files = [{ path: join(world.project, "sum.txt"), diff: "@@ -1 +1 @@\n-1 + 1 = 3\n+1 + 1 = 2\n" }];
  await answer({ action: { kind: "patch", files } }, "allow");
  await expect.poll(run).toMatchObject({ state: "finished", message: "Fixed." });
  expect(desk.screen()).not.toContain(DIALOG);
  expect((await entries("call")).at(-1)).toMatchObject({ action: { kind: "patch", files } });
  expect(await phone("changes", (await run()).id).all()).toMatchObject([{ files: [{ path: "sum.txt", added: 1 }] }]);

  // The turn had finished before the owner left.
  await host.run(["away"]).all();
  await expect.poll(prompts).toMatchObject([{ action: { kind: "finished", message: "Fixed." } }]);
  expect(await send("Make it like this photo", "--image", join(world.dir, "photo.png"))).toMatchObject({
    state: "delivered",
  });
  await expect.poll(async () => (await words()).at(-1)).toBe("Looking ");
  open("look");
  // No hook holds the turn, so the desk is free while the phone is asked.
  await expect.poll(desk.screen).toMatch(/Looking at it\.\s+Worked for/);
  await answer({ action: { kind: "finished", message: "Looking at it." } }, "deny");
  expect([agent.sawImage(), agent.requests().match(/^No, fix the sum$/gm)]).toEqual([true, ["No, fix the sum"]]);
  expect((await entries("request")).map(({ text }) => text)).toEqual(["go"]);
  expect((await entries("usage")).at(-1).output).toBeGreaterThan(2);
  expect((await log()).filter(({ kind }) => kind === "skipped")).toEqual([]);

  expect(followers()).toHaveLength(1);
  kill(-desk.pid);
  await expect.poll(run, SLOW).toMatchObject({ steering: { arrives: "never" } });
  await expect.poll(followers).toEqual([]);
});

test("desk and phone can both answer, with every safeguard of the hook", LONG, async () => {
  const { world, host, phone, answer, next, prompts, run, decisions } = await setUp();
  for (const rule of ["Bash(touch *)", "Unsandboxed(mkdir *)", "WebFetch", "Edit(./**)"]) {
    await host.run(["policy", "add", "allow", rule]).all();
  }
  await host.run(["policy", "add", "deny", "WebFetch(domain:denied.invalid)"]).all();
  write(join(world.env.HOME, ".codex/rules/own.rules"), 'prefix_rule(pattern=["mkdir", "ruled"], decision="prompt")');
  const elsewhere = world.folder("elsewhere");
  const agent = await codex(host, [
    shell("touch 'by phone'"),
    shell("touch desk"),
    shell("mkdir granted"),
    shell("mkdir c", { justification: "network-access https://denied.invalid:443" }),
    shell("mkdir b", { justification: "network-access https://other.invalid:443" }),
    shell("mkdir ruled"),
    shell("touch x", { workdir: elsewhere }),
    patch("*** Add File: outside\n+one", { workdir: elsewhere }),
    shell("touch stopped"),
    shell("mkdir after"),
  ]);
  await agent.trustHooks();
  await agent.startDaemon();
  const desk = agent.plainTerminal("go");

  await expect.poll(desk.screen, SLOW).toContain(DIALOG);
  const leaves = { flags: ["leaves_sandbox"], details: detail("Sandbox", "outside") };
  await answer({ command: "touch 'by phone'", ...leaves }, "allow");

  expect(await next()).toMatchObject({ command: "touch desk" });
  await expect.poll(desk.screen).toContain("$ touch desk");
  await expect.poll(() => made(world, "desk") || desk.press("Enter"), { interval: 3000 }).toBe(true);
  await expect.poll(prompts).toMatchObject([{ command: "mkdir b" }]);

  await host.run(["away"]).all();
  await answer({ details: detail("Network", "other.invalid") }, "deny", "--feedback", "Use the mirror");
  await expect.poll(desk.screen).toContain("$ mkdir ruled");
  await answer({ command: "mkdir ruled", details: detail("Asked because", "own.rules") }, "deny");
  await answer({ folder: elsewhere, flags: expect.arrayContaining(["writes_outside_project"]) }, "deny");
  await answer({ action: { files: [{ path: join(elsewhere, "outside"), creates: true }] } }, "deny");
  const last = await next();
  expect(last.command).toBe("touch stopped");
  await phone("answer", last.id, "stop", "--feedback", "That is enough").all();
  await expect.poll(desk.screen).toContain("Conversation interrupted");
  await expect.poll(run).toMatchObject({ state: "finished", stopping: true });

  expect([readdirSync(world.project).sort(), readdirSync(elsewhere)]).toEqual([["by phone", "desk", "granted"], []]);
  expect(agent.requests()).toContain("Use the mirror");
  const byPhone = Array(5).fill("deny Tablet");
  expect(await decisions()).toEqual([
    "allow Tablet",
    "unanswered the agent's own dialog",
    "allow policy",
    "deny policy",
    ...byPhone,
  ]);
  expect(await prompts()).toEqual([]);
});

test("a subagent, a question and an MCP server's dialog all reach the phone", LONG, async () => {
  const { world, host, answer, prompts, log } = await setUp();
  const options = ["Red", "Blue"].map((label) => ({ label, description: "A colour" }));
  const agent = await codex(host, [
    { tool: "multi_agent_v1.spawn_agent", input: { message: "Be a helper" } },
    { say: "Spawned." },
    { when: "Be a helper", steps: [{ say: "Helping.", ...shell("touch helped") }] },
    {
      when: "ask me",
      steps: [
        {
          tool: "request_user_input",
          input: { questions: [{ id: "c", header: "Colour", question: "Which?", options }] },
        },
        { tool: "mcp__tracker.file", input: {} },
      ],
    },
  ]);
  const server = [tool("python3"), join(ROOT, "tests/agents/asking-server.py")].map((word) => JSON.stringify(word));
  await agent.trustHooks(`features.default_mode_request_user_input = true
mcp_servers.tracker = { command = ${server[0]}, args = [${server[1]}], default_tools_approval_mode = "approve", required = true, startup_timeout_sec = 60 }`);
  await agent.startDaemon();
  const desk = agent.plainTerminal("go");

  await expect.poll(desk.screen, SLOW).toContain("$ touch helped");
  await answer({ command: "touch helped", context: { subagent: expect.any(String) } }, "allow");
  await expect.poll(() => made(world, "helped")).toBe(true);
  const ofSubagent = async () => (await log()).filter(({ subagent }) => subagent).map(({ kind }) => kind);
  await expect.poll(async () => [...new Set(await ofSubagent())]).toEqual(["request", "words", "call", "result"]);
  expect((await log()).filter(({ kind }) => kind === "subagent")).toHaveLength(1);

  // The terminal does not close a subagent's dialog that another client has answered.
  desk.press("Enter");
  await type(desk, "ask me");
  await answer({ action: { kind: "questions", questions: [{ text: "Which?" }] } }, "allow", "--choice", "Blue");
  const waits = { kind: "at_desk", reason: expect.stringContaining("Which project?") };
  await expect.poll(prompts, SLOW).toMatchObject([{ action: waits }]);
  expect(agent.results().map(({ text }) => text)).toContain('{"answers":{"c":{"answers":["Blue"]}}}');
  desk.press("Escape");
  await expect.poll(prompts).toEqual([]);
  expect((await log()).filter(({ kind }) => kind === "skipped")).toEqual([]);
});

test("earlier turns are shown, and no restart repeats an entry or loses a prompt", LONG, async () => {
  const { world, host, answer, next, prompts, run, log, words, send, followers } = await setUp();
  const agent = await codex(host, [
    { say: "Early.", ...inSandbox("echo one") },
    { when: "second", steps: [{ say: "Later.", ...shell("touch second") }, { say: "Done." }] },
    { when: "third", steps: [shell("touch third")] },
    { when: "fourth", steps: [{ say: "Back." }] },
    { when: "anew", steps: [{ say: "Once more." }] },
  ]);
  await agent.trustHooks("features.daemon_auto_start = false");
  const daemon = await agent.startDaemon();
  await host.daemon?.stop();
  const desk = agent.plainTerminal("go");
  await expect.poll(desk.screen, SLOW).toContain("Worked for");
  await host.up();

  await type(desk, "second");
  const { id } = await next();
  await host.daemon?.stop();
  await host.up();
  await answer({ id, command: "touch second" }, "allow");
  await expect.poll(run).toMatchObject({ state: "finished", message: "Done." });
  await expect.poll(words).toContain("Done.");

  kill(followers()[0] ?? Number.NaN);
  await expect.poll(followers).toEqual([]);
  await type(desk, "third");
  expect(await next()).toMatchObject({ command: "touch third" });
  daemon.killAll();
  await expect.poll(prompts).toEqual([]);
  await agent.startDaemon();
  await expect.poll(run, SLOW).toMatchObject({ state: "finished", steering: THROUGH_DAEMON });
  expect(await send("fourth")).toMatchObject({ state: "delivered" });
  await expect.poll(desk.screen).toContain("Back.");

  await expect.poll(words).toEqual(["Early.", "Finished.", "Later.", "Done.", "Back."]);
  const told = (await log()).flatMap((it) => (it.kind === "request" ? it.text : (it.action?.command ?? [])));
  expect(told).toEqual(["go", "echo one", "second", "touch second", "third", "touch third"]);
  expect(made(world, "third")).toBe(false);

  // Going back to the last request makes Codex end the session, and go on in a new file.
  await expect.poll(run).toMatchObject({ state: "finished" });
  desk.press("Escape");
  await expect.poll(desk.screen).toMatch(/esc again/i);
  desk.press("Escape");
  await expect.poll(desk.screen).not.toMatch(/esc again/i);
  desk.press("Enter");
  await expect.poll(desk.screen).toContain("Conversation reverted");
  await expect.poll(followers).toEqual([]);
  desk.press("C-u");
  await type(desk, "anew");
  await expect.poll(words).toContain("Once more.");
  expect((await log()).filter(({ kind }) => kind !== "usage").slice(-4, -1)).toMatchObject([
    { text: "Back." },
    { kind: "notice", text: expect.stringContaining("rolled back") },
    { kind: "request", text: "anew" },
  ]);
});

test("no prompt is lost when the connection or the protocol breaks, and the hooks take over", LONG, async () => {
  const { world, host, answer, next, prompts, run, entries, words, phone } = await setUp();
  const agent = await codex(host, [
    patch("*** Add File: patched\n+one"),
    shell("touch first"),
    { say: "By the hooks.", ...shell("touch second") },
    { when: "at the end", steps: [{ say: "Heard again." }] },
  ]);
  await agent.trustHooks();
  await agent.startDaemon();
  const desk = agent.plainTerminal();
  await expect.poll(desk.screen, SLOW).toContain("mock default");
  const standIn = await standInFor(agent.socket, join(world.dir, "stand-in"));
  await type(desk, "go");
  const before = await next();
  standIn.cut();
  const files = [{ path: join(world.project, "patched"), diff: "+one\n" }];
  await expect.poll(prompts).toMatchObject([{ id: expect.not.stringContaining(before.id), action: { files } }]);
  await answer({}, "allow");
  expect([await next(), made(world, "patched")]).toMatchObject([{ command: "touch first" }, true]);

  standIn.change();
  await host.run(["away"]).all();
  await expect.poll(prompts).toMatchObject([{ action: { kind: "at_desk" } }]);
  expect(await run()).toMatchObject({ state: "waiting", steering: THROUGH_HOOKS });
  await expect.poll(standIn.wrongReplies).toBeGreaterThan(0);
  expect([desk.screen(), made(world, "first")]).toEqual([expect.stringContaining(DIALOG), false]);
  desk.press("Enter");

  await expect.poll(prompts).toMatchObject([{ command: "touch second" }]);
  expect(desk.screen()).not.toContain(DIALOG);
  const sent = await phone("send", (await run()).id, "Read this after the call", "--wait", "1s").all();
  expect(sent).toMatchObject([{ state: "queued", as_user: false }]);
  await answer({}, "allow");
  await answer({ action: { kind: "finished" } }, "allow", "--feedback", "And this at the end");
  await answer({ action: { kind: "finished", message: "Heard again." } }, "deny");
  expect(readFileSync(join(world.dir, "model.jsonl"), "utf8")).toContain("Read this after the call");
  expect((await run()).messages).toMatchObject([{ state: { kind: "delivered" } }, { state: { kind: "delivered" } }]);
  await expect.poll(words).toEqual(expect.arrayContaining(["By the hooks.", "Heard again."]));
  expect([await entries("request"), await entries("skipped")]).toMatchObject([[{ text: "go" }], []]);
});

test("a run leaves alone the subagent of another run in the same daemon", LONG, async () => {
  const { world, host, phone, next, runs, followers } = await setUp();
  const agent = await codex(host, [
    { when: "delegate", steps: [{ tool: "multi_agent_v1.spawn_agent", input: { message: "Be a helper" } }] },
    { when: "Be a helper", steps: [shell("touch helped")] },
  ]);
  await agent.trustHooks();
  await agent.startDaemon();
  agent.plainTerminal("go");
  await expect.poll(runs, SLOW).toMatchObject([{ state: "finished", steering: THROUGH_DAEMON }]);
  const [{ id: bystander }] = await runs();
  agent.plainTerminal("delegate");

  const { id, context } = await next();
  expect([context.run === bystander, followers().length]).toEqual([false, 2]);
  // Its follower has been told of that request by the time that it delivers this.
  expect(await phone("send", bystander, "Hello", "--wait", "60s").all()).toMatchObject([{ state: "delivered" }]);
  // The turn that this message began may have ended by now, and it then says so in a prompt of its own.
  const prompts = await phone("prompts").all();
  expect(prompts.filter(({ action }) => action.kind !== "finished")).toMatchObject([{ id }]);
  expect((await phone("log", bystander).all()).filter(({ subagent }) => subagent)).toEqual([]);
  expect(made(world, "helped")).toBe(false);
});

test("`codex exec` is followed, and its refusal does not wait at a desk", async () => {
  const { host, run, log, gate, open, followers } = await setUp();
  const agent = await codex(host, [shell("touch refused"), { say: [gate("end"), "Gave up."] }]);
  const exec = agent.exec();
  await expect.poll(async () => (await log()).map(({ kind }) => kind), SLOW).toContain("result");
  expect(await run()).toMatchObject({ state: "working", steering: THROUGH_HOOKS });
  open("end");
  await exec.exit;
  await expect.poll(followers).toEqual([]);
  expect((await log()).filter(({ kind }) => kind !== "usage")).toMatchObject([
    { kind: "request", text: "go" },
    { kind: "call", action: { command: "touch refused" } },
    { kind: "result", failed: true },
    { kind: "words", text: "Gave up." },
  ]);
});

/** Takes the place of the daemon's socket for new clients. It passes all on, until its protocol is changed. */
async function standInFor(socket: string, path: string) {
  const real = realpathSync(socket);
  const server = createServer().listen(path);
  const sockets = new WebSocketServer({ server });
  let [isChanged, wrongReplies] = [false, 0];
  sockets.on("connection", (client) => {
    const daemon = new WebSocket("ws://localhost/", {
      createConnection: () => connect(real),
      perMessageDeflate: false,
    });
    const opened = once(daemon, "open").catch(() => {});
    for (const side of [client, daemon]) side.on("error", () => {});
    client.on("close", () => daemon.terminate());
    daemon.on("message", (data) => isChanged || client.send(String(data)));
    client.on("message", async (data) => {
      const { id } = JSON.parse(String(data));
      if (!isChanged) return opened.then(() => daemon.send(String(data)));
      if (id === undefined) return;
      wrongReplies += 1;
      client.send(JSON.stringify({ id, result: { threads: "elsewhere" } }));
    });
  });
  await once(server, "listening");
  const cut = () => {
    for (const client of sockets.clients) client.terminate();
  };
  onTestFinished(() => {
    cut();
    server.close();
  });
  rmSync(socket);
  symlinkSync(path, socket);
  return {
    wrongReplies: () => wrongReplies,
    cut,
    change() {
      isChanged = true;
      for (const client of sockets.clients) client.send("[2, 'a later protocol']");
    },
  };
}
