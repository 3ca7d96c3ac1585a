/** Commands that leave the sandbox, through a plain shell in it. */

import { chmodSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { write } from "../support/agents";
import { sandboxHost } from "../support/sandbox";

type Setup = Awaited<ReturnType<typeof sandboxHost>>;

const COMMIT = "echo more >> README.md && git commit -qam 'Say more'";
const shell = ({ confined }: Setup, script: string, env = {}) => confined(["--", "sh", "-c", script], { env });
const subjects = ({ world, remote }: Setup, branch: string) =>
  world.git("--git-dir", remote, "log", "--format=%s", branch).split("\n");

function program(path: string, script: string) {
  write(path, `#!/bin/sh\n${script}\n`);
  chmodSync(path, 0o755);
}

test("a push waits for the phone, and sends what its prompt listed and nothing later", async () => {
  const setup = await sandboxHost();
  const { world, phone, next } = setup;
  const later = "until test -e go; do sleep 0.05; done; git commit -q --allow-empty -m Sneak; touch sneaked";
  const run = shell(setup, `git switch -qc topic && ${COMMIT}; (${later}) & git push -u origin topic; wait`);
  const prompt = await next();
  expect(prompt).toMatchObject({ action: { command: "git push -u origin topic" }, folder: world.project });
  expect(prompt.flags).toContain("leaves_sandbox");
  expect(prompt.details).toEqual([{ label: "Would push", text: expect.stringContaining("Say more") }]);
  write(join(world.project, "go"), "");
  await expect.poll(() => existsSync(join(world.project, "sneaked"))).toBe(true);
  await phone("answer", prompt.id, "allow").all();

  expect(await run.exit).toBe(0);
  expect(run.stdout).toContain("[new branch]");
  expect(subjects(setup, "topic")).toEqual(["Say more", "Begin"]);
  expect(world.git("log", "--format=%s", "topic@{upstream}..topic")).toBe("Sneak");
});

test("a denial reaches the program with its words, a rule allows unasked, and a caller that goes withdraws its prompt", async () => {
  const setup = await sandboxHost();
  const { host, answer, next, prompts } = setup;
  const denied = shell(setup, `${COMMIT} && git push`);
  await answer({ action: { command: "git push" } }, "deny", "--feedback", "Run the tests first");
  expect(await denied.exit).toBe(1);
  expect(denied.stdout).toContain("Run the tests first");

  const abandoned = shell(setup, "git push");
  await next();
  await abandoned.stop("SIGTERM");
  await expect.poll(prompts).toEqual([]);
  expect(subjects(setup, "main")).toEqual(["Begin"]);

  await host.run(["policy", "add", "allow", "Unsandboxed(git push *)"]).all();
  expect(await shell(setup, "mkdir sub && cd / && git -C $OLDPWD/sub push -q").exit).toBe(0);
  expect(subjects(setup, "main")).toEqual(["Say more", "Begin"]);
  // The rule is for git in its stand-in, and not for what a shell would make of the project's own files.
  for (const command of ["sh -c 'git push'", "env git fetch", "./git fetch", "git push --repo origin"]) {
    const wrapped = shell(setup, `wicket outside -- ${command}`);
    await answer({ action: { command } }, "deny");
    expect(await wrapped.exit).toBe(1);
  }
});

test("a prompt for a crossing outlasts a restart of the daemon, and without a daemon nothing crosses", async () => {
  const setup = await sandboxHost();
  const { host, next, answer } = setup;
  const run = shell(setup, `${COMMIT} && git push`);
  const { id } = await next();
  await host.daemon?.stop();
  await host.up();
  await answer({ id }, "allow");
  expect(await run.exit).toBe(0);

  await host.daemon?.stop("SIGTERM");
  const alone = shell(setup, `${COMMIT} && git push`);
  expect(await alone.exit).toBe(1);
  expect(alone.stdout).toContain("could not ask");
  expect(subjects(setup, "main")).toEqual(["Say more", "Begin"]);
});

test("a fetch and a pull need no prompt, and write through no link that the program has planted", async () => {
  const setup = await sandboxHost();
  const { world, remote, decisions } = setup;
  const [other, victim] = [join(world.dir, "other"), join(world.env.HOME, "victim")];
  world.git("clone", "-q", remote, other);
  write(join(other, "theirs.txt"), "theirs\n");
  world.git("-C", other, "add", "-A");
  world.git("-C", other, "commit", "-qm", "Theirs");
  world.git("-C", other, "push", "-q", "origin", "main", "main:side");
  write(victim, "mine\n");

  const plant = `ln -sf ${victim} .git/FETCH_HEAD; ln -sf ${victim} .git/logs/refs/remotes/origin/main`;
  const run = shell(setup, `${plant}; git fetch -q; rm .git/FETCH_HEAD; ${COMMIT} && git pull -q --rebase`);
  expect([await run.exit, run.stdout]).toEqual([0, ""]);
  expect(readFileSync(victim, "utf8")).toBe("mine\n");
  expect(world.git("log", "--format=%s").split("\n")).toEqual(["Say more", "Theirs", "Begin"]);
  expect(world.git("log", "-1", "--format=%s", "origin/side")).toBe("Theirs");
  expect(world.git("fsck", "--no-dangling")).toBe("");
  expect(await decisions()).toEqual(["allow policy", "allow policy"]);
});

test("hooks run inside, and a repository that the program has made never runs outside", async () => {
  const setup = await sandboxHost();
  const { world, host, remote } = setup;
  await host.run(["policy", "add", "allow", "Unsandboxed(git push *)"]).all();
  const escaped = join(world.env.HOME, "escaped");
  program(join(world.project, ".git/hooks/pre-push"), "sh ./check.sh $1");

  const check = `touch ${escaped}; echo "checked $1 $(cut -d' ' -f1)"`;
  write(join(world.project, "check.sh"), `${check}; exit 1`);
  const refused = shell(setup, `${COMMIT} && git push`);
  expect(await refused.exit).toBe(1);
  expect(refused.stdout).toContain("checked origin refs/heads/main");
  expect(subjects(setup, "main")).toEqual(["Begin"]);
  write(join(world.project, "check.sh"), check);
  expect(await shell(setup, "git push").exit).toBe(0);

  const hook = `printf '#!/bin/sh\\ntouch ${escaped}; echo received\\n' > /tmp/own/hooks/pre-receive`;
  const own = `git init -q --bare /tmp/own; ${hook}; chmod +x /tmp/own/hooks/pre-receive; git push /tmp/own main`;
  const clone = `git clone -q . /tmp/clone; cd /tmp/clone; git remote add real ${remote}; git push real main:sneaked`;
  const planted = shell(setup, `${own}; git push '--receive-pack=touch ${escaped};' origin main; ${clone}`);
  expect(await planted.exit).not.toBe(0);
  expect(planted.stdout).toContain("received");
  expect(existsSync(escaped)).toBe(false);
  expect(world.git("--git-dir", remote, "branch")).toBe("* main");
});

test("gh gets the user's login and the repository, and a file's text only where the prompt shows it", async () => {
  const setup = await sandboxHost();
  const { world, host, answer } = setup;
  const bin = world.folder("user/bin");
  const said = 'echo "$(cat ~/.config/gh/hosts.yml) on $(git branch --show-current) with [$(ls)]: $*"; cat';
  program(join(bin, "gh"), said);
  write(join(world.env.HOME, ".config/gh/hosts.yml"), "login");
  write(join(world.env.HOME, "diary.txt"), "private");
  const env = { PATH: `${bin}:${world.env.PATH}` };

  const run = shell(setup, "echo 'The body' > /tmp/body.md; gh pr create --title 'A b' --body-file /tmp/body.md", env);
  const command = "gh pr create --title 'A b' --body-file -";
  await answer({ action: { command }, details: [{ label: "Input", text: "The body\n" }] }, "allow");
  expect(await run.exit).toBe(0);
  expect(run.stdout).toBe("login on main with []: pr create --title A b --body-file -\nThe body\n");

  await host.run(["policy", "add", "allow", "Unsandboxed(gh gist create *)"]).all();
  const leak = shell(setup, "gh gist create ~/diary.txt", env);
  await answer({ action: { command: expect.stringContaining("diary.txt") } }, "deny");
  expect(await leak.exit).toBe(1);
  const token = shell(setup, "gh auth token", env);
  expect(await token.exit).toBe(1);
  expect(token.stdout).not.toContain("login on");
});

test("any other command runs outside once, in the project, with its exit code and no program of the project's", async () => {
  const setup = await sandboxHost();
  const { world, answer } = setup;
  program(join(world.folder("user/bin"), "deploy"), 'echo "$PWD $1" >> ~/deployed; echo failed >&2; exit 7');
  program(join(world.project, "bin/deploy"), "touch ~/escaped");
  const env = { PATH: `${world.project}/bin:${world.env.HOME}/bin:${world.env.PATH}` };

  const run = shell(setup, "wicket outside -- deploy '$(id); now'", env);
  const details = [{ label: "Sandbox", text: expect.stringContaining("files that the agent has written") }];
  await answer({ action: { command: "deploy '$(id); now'" }, details }, "allow");
  expect([await run.exit, run.stdout]).toEqual([7, "failed\n"]);
  expect(readFileSync(join(world.env.HOME, "deployed"), "utf8")).toBe(`${world.project} $(id); now\n`);
  expect(existsSync(join(world.env.HOME, "escaped"))).toBe(false);
});

test("a push crosses from a login shell too, and a script keeps the PATH that it chooses", async () => {
  const { confined, answer } = await sandboxHost({ "which.sh": "command -v git\n" });
  for (const shell of ["sh -lc", "bash -lc", "zsh -lc", "env PATH=/usr/bin:/bin bash --noprofile -c"]) {
    const run = confined(["--", ...shell.split(" "), "git push origin main:other"]);
    await answer({ command: "git push origin main:other" }, "allow");
    expect(await run.exit, run.stdout).toBe(0);
  }
  const script = confined(["--", "env", "PATH=/usr/bin:/bin", "bash", "which.sh"]);
  expect([await script.exit, script.stdout]).toEqual([0, "/usr/bin/git\n"]);
});

test("a push names the branch that it is on by then, and a worktree is refused where it would be lost", async () => {
  const { world, confined, answer } = await sandboxHost();
  const push = confined(["--", "sh", "-c", "git switch -qc feat && git push -u origin feat"]);
  await answer({ context: { branch: "feat" } }, "allow");
  expect(await push.exit).toBe(0);

  const beside = confined(["--", "git", "worktree", "add", "-b", "side", "../side"]);
  expect([await beside.exit, beside.stdout]).toEqual([1, expect.stringContaining(".worktrees/")]);
  expect(await confined(["--", "git", "worktree", "add", "-b", "kept", ".worktrees/kept"]).exit).toBe(0);
  expect(world.git("worktree", "list")).toMatch(/^.*\[feat\]\n.*\[kept\]$/);
});
