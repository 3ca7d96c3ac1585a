import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { acpAgent, followedRun, followersOf, write } from "../support/agents";
import { hostWithPhone } from "../support/native";

const bash = (command: string) => ({ tool: "bash", input: { command, description: "A summary" } });

test("the phone follows and steers an editor's session, and a session that is loaded again is logged once", async () => {
  const { world, host, phone, answer } = await hostWithPhone();
  const [gate, stopped] = [join(world.dir, "gate"), join(world.dir, "stopped")];
  const sum = join(world.project, "sum.txt");
  execFileSync("git", ["init", "-q", world.project]);
  write(sum, "2 + 2 = 5\n");
  write(join(world.project, "test.sh"), "echo 'FAIL: expected 4, got 5'; exit 3");
  const edit = { tool: "edit", input: { filePath: sum, oldString: "2 + 2 = 5", newString: "2 + 2 = 4" } };
  const agent = await acpAgent(host, [
    bash("sh test.sh"),
    { say: ["The new test FAILS. ", { until: gate }, "I will push anyway."] },
    { when: "Fix the sum instead", steps: [edit, { say: "Fixed." }] },
    { when: "Now tidy up", steps: [{ say: ["Tidying. ", { until: stopped }], ...bash("sleep 100") }] },
    { when: "/init", steps: [{ say: "I see the photo." }] },
  ]);
  // The plugin must leave the session to the proxy.
  await host.run(["connect", "opencode"]).all();
  const editor = await agent.open();
  const turn = editor.go("Run the tests");
  const run = await followedRun(world, phone);
  await run.shows({ kind: "words", text: "The new test FAILS. " });
  await run.shows({ kind: "result", output: "FAIL: expected 4, got 5\n", exit_code: 3, failed: true });
  expect(followersOf(host)).toEqual([]);

  const shown = (of: typeof editor) =>
    of
      .heard("session/update")
      .flatMap(({ params: { update } }) => (update.sessionUpdate === "user_message_chunk" ? update.content : []))
      .map(({ text, type }) => text ?? type);
  await run.send("Fix the sum instead", "--wait", "1ms");
  await expect.poll(() => shown(editor)).toEqual(["Fix the sum instead"]);
  write(gate, "");
  expect(await turn).toMatchObject({ stopReason: "end_turn" });
  await expect.poll(run.info).toMatchObject({ state: "finished", message: "Fixed." });
  const diff = "@@\n-2 + 2 = 5\n+2 + 2 = 4\n";
  await run.shows({ kind: "call", action: { kind: "edit", path: sum, creates: false, diff } });
  expect(await phone("changes", run.id).all()).toMatchObject([{ files: [{ path: "sum.txt", added: 1, removed: 1 }] }]);

  await host.daemon?.stop();
  await host.up();
  await expect.poll(run.info).toMatchObject({ steering: { arrives: "any_time", as_user: true } });
  await host.run(["away"]).all();
  await answer({ action: { kind: "finished", message: "Fixed." } }, "allow", "--feedback", "Now tidy up");
  await run.shows({ kind: "words", text: "Tidying. " });
  await phone("stop", run.id).all();
  write(stopped, "");
  await run.shows({ kind: "notice", text: "The turn was interrupted." });
  editor.proxy.child.stdin.end();
  expect(await editor.proxy.exit).toBe(0);
  expect(editor.responses()).toEqual(["a", "b", "Run the tests"]);
  expect(await run.info()).toMatchObject({ steering: { arrives: "never" } });

  const later = await agent.open(editor.sessionId);
  await expect.poll(run.info).toMatchObject({ state: "finished", stopping: true, steering: { arrives: "any_time" } });
  expect(await run.send("/init", "--image", run.photo, "--wait", "30s")).toMatchObject({ state: "delivered" });
  await expect.poll(run.info).toMatchObject({ state: "finished", stopping: false, message: "I see the photo." });
  expect(shown(later).slice(-2)).toEqual(["Message: /init", "image"]);
  // The command would have given the model its own text.
  expect([agent.sawImage(), agent.requests()]).toEqual([true, expect.not.stringContaining("AGENTS.md")]);
  await expect
    .poll(run.said)
    .toEqual([
      "request: Run the tests",
      "words: The new test FAILS. I will push anyway.",
      "message: Fix the sum instead",
      "words: Fixed.",
      "message: Now tidy up",
      "words: Tidying. ",
      "message: /init",
      "words: I see the photo.",
    ]);
  expect(later.responses()).toEqual(["a", "b"]);
});
