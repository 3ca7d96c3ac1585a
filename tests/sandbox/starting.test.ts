/** The real Claude Code, started and resumed in the sandbox from the web app and from the native client. */

import { chmodSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { bash, model, write } from "../support/agents";
import { button, pairedPhone, sees } from "../support/browser";
import { agentPackages, runnersOf, sandboxHost } from "../support/sandbox";
import { checkBoth } from "../support/screens";
import { messageBox } from "../support/web/follower";
import { enrolAtPairing, phoneWithAuthenticator } from "../support/web/passkeys";

const SLOW = 90_000;
const KEY = "plain-words-that-are-the-key";

/** A repository, and a daemon that has neither the agent on its PATH nor its key. */
async function setUp(steps: object[]) {
  const { world, host, phone } = await sandboxHost({ "cart.txt": "apples\n" });
  const { url, told } = await model(world, steps);
  const PATH = `${join(agentPackages(), ".bin")}:${world.env.PATH}`;
  const shell = { PATH, ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY };
  const runners = runnersOf(host);
  return {
    world,
    host,
    phone,
    told,
    runners,
    open: async (more = {}) =>
      (await host.run(["project", "open", "--agent", "claude"], { env: { ...shell, ...more } }).all())[0],
  };
}

test("the web app starts a run once, in a worktree, ends it and resumes it", { timeout: 400_000 }, async () => {
  const { world, host, told, runners, open } = await setUp([
    bash("echo pears >> cart.txt"),
    { when: "Add plums", steps: [bash("echo plums >> cart.txt"), { say: "Plums are in." }] },
  ]);
  const page = await pairedPhone(host);
  await button(page, "Runs").tap();
  await checkBoth(page, "start-runs");
  await button(page, "New run").tap();
  await sees(page, "run “wicket project open”");
  await checkBoth(page, "start-no-project");

  await open();
  await sees(page, /may not start runs.*all,start/);
  await page.getByLabel("Task").fill("Add pears");
  await checkBoth(page, "start-no-right");
  expect(await button(page, "Start").isDisabled()).toBe(true);

  await host.run(["devices", "rights", "Pixel", "all,start"]).all();
  await page.getByLabel("Model").fill("--help");
  await button(page, "Start").tap();
  await sees(page, "Not started. That is not a model's name");
  await checkBoth(page, "start-refused");
  await page.getByLabel("Model").fill("");
  await page.getByRole("switch", { name: "In a new git worktree" }).tap();
  await page.reload();
  await expect.poll(() => button(page, "Start").isEnabled()).toBe(true);
  await checkBoth(page, "start-form");
  await button(page, "Start").evaluate((start: HTMLElement) => [start.click(), start.click()]);
  await expect.poll(() => host.run(["audit", "--kind", "start"]).all()).toHaveLength(1);
  await page.reload();

  await sees(page, "Finished.", SLOW);
  const worktrees = `${world.project}.worktrees`;
  const [branch = "", ...others] = readdirSync(worktrees);
  const cart = (folder: string) => readFileSync(join(folder, "cart.txt"), "utf8");
  expect([others, runners()]).toEqual([[], 1]);
  expect([cart(join(worktrees, branch)), cart(world.project)]).toEqual(["apples\npears\n", "apples\n"]);
  await sees(page, branch);
  await checkBoth(page, "start-run");

  await button(page, "End…").tap();
  await checkBoth(page, "start-end");
  await button(page, "End").tap();
  await sees(page, "A message starts it again.");
  await expect.poll(runners).toBe(0);
  await messageBox(page).fill("Add plums");
  await checkBoth(page, "start-resume");
  await button(page, "Resume").tap();
  await sees(page, "Plums are in.", SLOW);
  expect(cart(join(worktrees, branch))).toBe("apples\npears\nplums\n");
  expect(await messageBox(page).inputValue()).toBe("");
  expect(await host.run(["runs"]).all()).toMatchObject([{ request: "Add plums", stopping: false }]);
  expect(told.requests()).toContain("Add pears");

  await page.goto(new URL("#/devices", page.url()).href);
  await sees(page.getByRole("region", { name: "Pixel" }), /^allowed$/);
});

test("a started run outlives the daemon, and ends with its device's revocation", { timeout: 400_000 }, async () => {
  const { world, host, phone, told, runners, open } = await setUp([
    { when: "Once more", steps: [{ say: "Still here." }] },
  ]);
  const failure = async (...args: string[]) => {
    const failed = phone("start", ...args);
    expect(await failed.exit).toBe(1);
    return failed.stderr;
  };
  const rights = async (...named: string[]) =>
    (await host.run(["devices", "rights", "Tablet", ...named]).all())[0].rights.default;
  expect(await failure("Go")).toContain("wicket project open");
  expect(await open()).toMatchObject({ devices: [], variables: expect.arrayContaining(["PATH", "ANTHROPIC_API_KEY"]) });
  expect(await rights("all")).not.toContain("start");
  expect(await failure("Go")).toContain("the right `start`");
  await rights("start");
  expect(await rights("all")).toEqual(["answer", "read", "send", "start"]);
  expect(await phone("projects").all()).toMatchObject([{ name: "project", agents: ["claude"], may_start: true }]);

  renameSync(world.project, join(world.dir, "moved"));
  const moved = world.wicket("Tablet", ["phone", "start", "Go"], { cwd: world.dir });
  expect([await moved.exit, moved.stderr]).toEqual([1, expect.stringContaining("was moved or removed")]);
  renameSync(join(world.dir, "moved"), world.project);

  const task = "--version; $(echo words)";
  const [{ run }] = await phone("start", "--model", "claude-test-1", "--", task).all();
  await expect.poll(told.requests, { timeout: SLOW }).toContain(task);
  await expect.poll(() => host.run(["runs"]).all(), { timeout: SLOW }).toMatchObject([{ state: "finished" }]);
  expect(told.keys()).toEqual([KEY]);
  expect(await host.status()).toMatchObject({ away: true });

  const first = host.daemon;
  first?.killAll();
  await first?.exit;
  await host.up();
  expect(await host.run(["project"]).all()).toMatchObject([{ devices: ["Tablet"], running: [run] }]);
  await phone("send", run, "Once more").all();
  await expect.poll(() => host.run(["runs"]).all(), { timeout: SLOW }).toMatchObject([{ message: "Still here." }]);

  const home = join(world.dir, host.name);
  const files = readdirSync(home, { recursive: true, encoding: "utf8" }).filter((it) => !it.startsWith("launches"));
  const holdsKey = (path: string) =>
    statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(KEY);
  const holders = () => files.map((path) => join(home, path)).filter(holdsKey);
  expect(holders().map((path) => [dirname(path), statSync(path).mode & 0o777])).toEqual([
    [join(home, "starts"), 0o600],
  ]);
  expect(`${first?.stderr} ${host.daemon?.stderr}`).not.toContain(KEY);

  await host.daemon?.stop("SIGTERM");
  expect(runners()).toBe(1);
  await host.run(["revoke", "Tablet"]).all();
  await expect.poll(runners).toBe(0);
  await host.run(["project", "close"]).all();
  expect(holders()).toEqual([]);
  expect(await host.run(["runs"]).all()).toMatchObject([{ id: run, stopping: true, steering: { arrives: "never" } }]);
});

test("a start takes the passkey, and the phone shows why the agent did not begin", async () => {
  const { world, host, runners, open } = await setUp([]);
  const broken = join(world.folder("tools/bin"), "claude");
  write(broken, '#!/bin/sh\necho "This version is too old."\nexit 3\n');
  chmodSync(broken, 0o755);
  await open({ PATH: `${dirname(broken)}:${world.env.PATH}` });
  const { page, uses, recognises } = await phoneWithAuthenticator();
  await enrolAtPairing(page, host, "all prompts");
  await host.run(["devices", "rights", "Pixel", "all,start"]).all();
  await button(page, "Runs").tap();
  await button(page, "New run").tap();
  await page.getByLabel("Task").fill("Add pears");

  await recognises(false);
  await button(page, "Start").tap();
  await sees(page, "Not started. Check that this phone is connected, and try again. Use your passkey");
  expect(await host.run(["audit", "--kind", "start"]).all()).toEqual([]);
  await recognises(true);
  await button(page, "Start").tap();
  await sees(page, /Not started.*This version is too old/s);
  expect([await uses(), runners(), await page.getByLabel("Task").inputValue()]).toEqual([1, 0, "Add pears"]);
  await checkBoth(page, "start-failed");
});
