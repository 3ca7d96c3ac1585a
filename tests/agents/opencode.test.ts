import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { acpEditor, afterConnect, made, opencode, write as writeFile } from "../support/agents";
import { hostWithPhone } from "../support/native";

const bash = (command: string) => ({ tool: "bash", input: { command, description: "A summary" } });
const write = (filePath: string) => ({ tool: "write", input: { filePath, content: "one\n" } });
const created = (path: string) => ({ action: { kind: "edit", path, creates: true, diff: "@@ -0,0 +1 @@\n+one\n" } });

describe("through its plugin", () => {
  test("a new file is a diff, a question gets its choice, and a finished turn the next instruction", async () => {
    const { world, host, answer } = await hostWithPhone();
    const [file, options] = [
      join(world.project, "notes.txt"),
      ["SQLite", "Postgres"].map((label) => ({ label, description: "" })),
    ];
    const question = {
      tool: "question",
      input: { questions: [{ question: "Which database?", header: "Database", options }] },
    };
    await host.run(["away"]).all();
    const agent = await opencode(host, [write(file), question]);
    void agent.go();
    await answer({ agent: "opencode", ...created(file) }, "allow");
    await answer({ action: { questions: [{ text: "Which database?" }] } }, "allow", "--choice", "Postgres");
    await answer({ action: { kind: "finished", message: "Finished." } }, "allow", "--feedback", "Now update the docs");
    await expect.poll(agent.requests).toContain("Now update the docs");
    expect([readFileSync(file, "utf8"), agent.results()[1].text]).toEqual([
      "one\n",
      expect.stringContaining("Postgres"),
    ]);
  });

  test("an answer at the desk and an aborted turn each take the prompt off the phone", async () => {
    const { world, host, next, prompts, decisions } = await hostWithPhone();
    await host.run(["away"]).all();
    const agent = await opencode(host, [bash("touch first"), bash("touch second")]);
    const turn = agent.go();
    await next();
    await agent.call(`/permission/${(await agent.call("/permission"))[0].id}/reply`, { reply: "once" });
    await expect.poll(prompts).toMatchObject([{ command: "touch second" }]);
    await agent.abort();
    await turn;
    await expect.poll(prompts).toEqual([]);
    expect(await decisions()).toEqual(["unanswered the agent's own dialog", "unanswered cancelled"]);
    expect([made(world, "first"), made(world, "second")]).toEqual([true, false]);
  });

  test("no denied file reaches the model through a subagent's prompt, a search or a listing", async () => {
    const { world, host, answer } = await hostWithPhone();
    const keys = world.folder("user/.ssh");
    execFileSync("git", ["init", "-q", world.project]);
    for (const file of [join(keys, "id_x"), join(world.project, ".env")]) writeFile(file, "hunter2");
    writeFile(join(world.project, "notes.txt"), "");
    await host.run(["policy", "add", "deny", "Agent(explore)"]).all();
    const task = (prompt: string, subagent_type = "general") => ({
      tool: "task",
      input: { description: "A summary", prompt, subagent_type },
    });
    const agent = await opencode(host, [
      task("Look at @~/.ssh/id_x."),
      task("List @../user/.ssh, please"),
      task("(@.env and more)"),
      task("Look around", "explore"),
      { tool: "glob", input: { pattern: "/*", path: keys } },
      // opencode searches the folder around a file.
      { tool: "grep", input: { pattern: "hunter", path: "notes.txt" } },
    ]);
    const turn = agent.go();
    await answer({ action: { name: "grep" } }, "deny", "--feedback", "Not there");
    await turn;
    const reasons = ["~/.ssh", "~/.ssh", ".env*", "Agent(explore)", "~/.ssh", "Not there"];
    expect(agent.results().map(({ text }) => text)).toEqual(reasons.map((words) => expect.stringContaining(words)));
    expect(agent.requests()).not.toContain("hunter2");
  });

  test("a prompt that the user's own settings ask for reaches a person, and a blanket one does not", async () => {
    const { world, host, answer, decisions } = await hostWithPhone();
    const config = {
      permission: { bash: { "*": "ask", "cat *": "ask" } },
      agent: { build: { permission: { bash: { "pwd *": "ask" } } } },
    };
    writeFile(join(world.project, "opencode.json"), JSON.stringify(config));
    const plugin = 'export const Own = async () => ({ config: (it) => { it.permission.bash["wc *"] = "ask"; } });';
    writeFile(join(world.env.HOME, ".config/opencode/plugins/own.js"), plugin);
    writeFile(join(world.project, "prod.env"), "");
    const read = { tool: "read", input: { filePath: "prod.env" } };
    const commands = ["ls", "ls && cat opencode.json", "pwd", "wc opencode.json"];
    const turn = (await opencode(host, [...commands.map(bash), read])).go();
    for (const rule of ["cat *", "pwd *", "wc *", "*.env"]) {
      await answer({ details: [{ label: "Asked because", text: expect.stringContaining(rule) }] }, "allow");
    }
    await turn;
    expect(await decisions()).toEqual(["allow policy", ...Array(4).fill("allow Tablet")]);
  });

  test("outside guard mode too, a hook that exits with 2 blocks the call", async () => {
    const { world, host } = await hostWithPhone();
    const screen = JSON.stringify(["/bin/sh", "-c", "echo Out of time >&2; exit 2"]);
    afterConnect(host, (plugin) => `${plugin}\nwicket.screen = ${screen};\n`);
    writeFile(join(world.project, "notes.txt"), "hunter2");
    const agent = await opencode(host, [{ tool: "read", input: { filePath: "notes.txt" } }]);
    await agent.go();
    expect(agent.results()).toMatchObject([{ text: "Out of time" }]);
  });
});

describe("through the ACP proxy", () => {
  test("the editor is asked too, is told when the phone was first, and sees the phone's next instruction", async () => {
    const { world, host, answer } = await hostWithPhone();
    const file = join(world.project, "notes.txt");
    await host.run(["away"]).all();
    const editor = await acpEditor(host, [write(file)]);
    const turn = editor.go();
    await answer(created(file), "allow");
    await expect.poll(() => editor.heard("$/cancel_request")).toMatchObject([{ params: { requestId: 0 } }]);
    expect(editor.heard("session/request_permission")).toMatchObject([{ id: 0 }]);
    editor.send({ id: 0, result: { outcome: { outcome: "selected", optionId: "reject" } } });
    // The editor's turn ends although the phone has not replied yet.
    expect(await turn).toMatchObject({ stopReason: "end_turn" });
    await answer({ action: { kind: "finished", message: "Finished." } }, "allow", "--feedback", "Now update the docs");
    await answer({ action: { kind: "finished" } }, "deny");
    expect([readFileSync(file, "utf8"), editor.requests()]).toEqual([
      "one\n",
      expect.stringContaining("Now update the docs"),
    ]);
    expect(JSON.stringify(editor.heard("session/update"))).toContain("Now update the docs");
    editor.proxy.child.stdin.end();
    expect(await editor.proxy.exit).toBe(0);
  });

  test("an answer in the editor and a cancelled turn each take the prompt off the phone", async () => {
    const { world, host, next, prompts, decisions } = await hostWithPhone();
    const editor = await acpEditor(host, [bash("touch first"), bash("touch second")]);
    const turn = editor.go();
    await next();
    editor.send({ id: 0, result: { outcome: { outcome: "selected", optionId: "once" } } });
    await expect.poll(prompts).toMatchObject([{ command: "touch second" }]);
    editor.cancel();
    await expect.poll(prompts).toEqual([]);
    editor.send({ id: 1, result: { outcome: { outcome: "cancelled" } } });
    await turn;
    expect(await decisions()).toEqual(["unanswered the agent's own dialog", "unanswered cancelled"]);
    expect([made(world, "first"), made(world, "second")]).toEqual([true, false]);
  });
});
