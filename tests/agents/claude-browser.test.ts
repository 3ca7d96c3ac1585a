/** The real Claude Code in its terminal UI, followed and corrected from the web app in Chromium. */

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, claudeCode, write } from "../support/agents";
import { button, card, pairedPhone, sees } from "../support/browser";
import { openRun, sendMessage } from "../support/web/follower";
import { World } from "../support/world";

const SLOW = 90_000;
const CORRECTION = "The limit is 50, not 60";

test("the phone reads a failing test, corrects the run and sees the change", { timeout: 400_000 }, async () => {
  const world = new World();
  const host = await world.host();
  const page = await pairedPhone(host);
  const file = (name: string) => join(world.project, name);
  write(file("test.sh"), 'grep -q 50 limit.txt && echo "1 passed" || { echo "FAILED: the limit is wrong"; exit 3; }');
  write(file("wait.sh"), 'timeout 300 sh -c "until [ -e ../gate ]; do sleep 0.1; done"');
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.test", ...args], {
      cwd: world.project,
      env: world.env,
    });
  git("init", "--quiet", "--initial-branch", "free-shipping");
  git("add", ".");
  git("commit", "--quiet", "--message", "Begin");
  await host.run(["policy", "add", "allow", "Bash(sh *)"]).all();
  const mend = { tool: "Write", input: { file_path: file("limit.txt"), content: "free from 50\n" } };
  const claude = await claudeCode(host, [
    { say: "I will run the tests.", ...bash("sh test.sh") },
    { say: "The new test FAILS.", ...bash("sh wait.sh") },
    { when: CORRECTION, steps: [{ say: "I will use that limit.", ...mend }, bash("sh test.sh")] },
  ]);
  const desk = claude.terminal("default", { args: ["Run the tests"] });

  await expect.poll(() => host.run(["runs"]).all(), { timeout: SLOW }).toHaveLength(1);
  await openRun(page, "Run the tests");
  await sees(page, "The new test FAILS.", SLOW);
  for (const text of ["exit 3", "FAILED: the limit is wrong"]) await sees(page.locator(".call.failed"), text);
  await sees(page, "free-shipping");
  await sees(page, "sh wait.sh", SLOW);
  await sendMessage(page, CORRECTION);
  await sees(page, "Pixel · Queued");
  write(join(world.dir, "gate"), "");

  await sees(page, "Pixel · Delivered", SLOW);
  await button(card(page, "free from 50"), "Allow").tap({ timeout: SLOW });
  await sees(page, "Finished.", SLOW);
  await sees(page.locator(".call.done", { hasText: "limit.txt" }), "free from 50");
  await sees(page.locator(".call.done", { hasText: "sh test.sh" }), "sh test.sh");
  expect(await page.getByText(CORRECTION).count()).toBe(1);
  expect(claude.requests()).toContain(CORRECTION);
  for (const text of ["The new test FAILS.", CORRECTION, "I will use that limit."])
    expect(desk.screen()).toContain(text);

  await button(page, "Changes").tap();
  await sees(page, "limit.txt", SLOW);
  await sees(page, "free from 50");
});
