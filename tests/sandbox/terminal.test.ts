/** The terminal of `wicket run` and `wicket attach`, with tmux as the user's real terminal. */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { made } from "../support/agents";
import { desk } from "../support/agents/desk";
import { sandboxHost } from "../support/sandbox";

const MODES = "#{alternate_on} #{mouse_any_flag} #{cursor_flag} #{pane_title}";

test("a program can neither read from the terminal nor leave it modes or input", async () => {
  const { world, host } = await sandboxHost({
    // tmux answers in order, so whatever the first queries bring comes before the answer to the last.
    "probe.sh": String.raw`stty raw -echo
printf '\033]52;c;?\007\033]2;chosen\007\033[21t\033P$q q\033\\\033[?1049h\033[?1003h\033[?25l\033[3;4H\033[6n'
IFS= read -r -d R replies; printf %s "$replies" > replies
read -r -n 1
for _ in $(seq 500); do printf '\033[c\033[6n'; done
printf '\033[?1049l'; seq 3000 | sed 's/$/\r/'; exit 7`,
  });
  const shell = await desk(world, host);
  shell.tmux("set", "-g", "set-clipboard", "on");
  shell.tmux("set-buffer", "the user's secret");
  const before = shell.format(MODES);

  shell.enter("stty -g > ../before; wicket run -- bash probe.sh; echo status $?; stty -g > ../after");
  await expect.poll(() => made(world, "replies") && readFileSync(join(world.project, "replies"), "utf8")).toBeTruthy();
  expect(readFileSync(join(world.project, "replies"), "utf8")).toBe("\x1b[3;4");
  expect(shell.format(MODES)).toBe("1 1 0 chosen");
  shell.press("x");
  await expect.poll(shell.screen).toMatch(/^2999\n3000\nstatus 7\n\$\n/m);
  shell.enter("echo clean");
  await expect.poll(shell.screen).toMatch(/^status 7\n\$ echo clean\nclean\n/m);
  expect(shell.format(MODES)).toBe(before);
  const [settings, restored] = ["before", "after"].map((name) => readFileSync(join(world.dir, name), "utf8"));
  expect(restored).toBe(settings);
});

test("a waiting push is shown at the desk, and answered on the board", async () => {
  const { world, host, remote } = await sandboxHost();
  const shell = await desk(world, host);
  shell.enter(
    "wicket run -- sh -c 'echo began; git push -q origin main:other; echo pushed $?; read line; echo got $line'",
  );
  await expect.poll(shell.screen).toMatch(/^\$ wicket run.*\nbegan\n+ .*Ctrl-\].*git push/m);
  shell.press("C-]");
  await expect.poll(shell.screen).toContain("a allow");
  // The board ignores keys for a moment after it has changed.
  await expect
    .poll(() => {
      shell.press("a");
      return world.git("-C", remote, "branch");
    })
    .toContain("other");
  shell.press("q");
  await expect.poll(shell.screen).toMatch(/^began\npushed 0\n/m);
  expect(shell.screen()).not.toContain("Ctrl-]");

  shell.press("C-z");
  await expect.poll(shell.screen).toContain("cannot be suspended");
  shell.enter("more");
  await expect.poll(shell.screen).toContain("got more");
});

test("a run moves between terminals, and each is restored however it is left", async () => {
  const { world, host, runs } = await sandboxHost({
    "ui.sh": String.raw`printf '\033[?1049h\033[?1003h\033[H'
while read -r line; do [ "$line" = stop ] && kill -STOP $$; echo "$line at $(stty size)"; done`,
  });
  const first = await desk(world, host);
  first.enter("sh -c 'echo $$ > ../runner; exec wicket run -- sh ui.sh'; echo status $?");
  await expect.poll(runs).toHaveLength(1);
  const [{ id }] = await runs();
  first.enter("one");
  await expect.poll(first.screen).toContain("one at 50 120");

  const second = await desk(world, host, { rows: 30 });
  const usual = second.format(MODES);
  second.enter(`wicket attach ${id}`);
  await expect.poll(second.screen).toContain("one at 50 120");
  await expect.poll(() => second.format(MODES)).toMatch(/^1 1 /);
  await expect.poll(first.screen).toContain("Another terminal shows this run");
  second.enter("two");
  await expect.poll(second.screen).toContain("two at 30 120");
  second.tmux("resize-window", "-x", "90", "-y", "20");
  await expect
    .poll(() => {
      second.enter("three");
      return second.screen();
    })
    .toContain("three at 20 90");
  second.enter("stop");
  await expect
    .poll(() => {
      second.enter("");
      return second.screen();
    })
    .toContain("stop at");
  second.press("C-z");
  await expect.poll(second.screen).toMatch(/The run goes on.*\n\$\n/);
  expect(second.format(MODES)).toBe(usual);

  first.press("Space");
  await expect.poll(first.screen).toContain("stop at 20 90");
  process.kill(Number(readFileSync(join(world.dir, "runner"), "utf8")), "SIGTERM");
  await expect.poll(first.screen).toMatch(/status 143\n\$\n/);
  expect(first.format(MODES)).toBe(usual);
  second.enter(`wicket attach ${id}`);
  await expect.poll(second.screen).toContain("That run has ended");
});

test("attach says why it cannot show a run", async () => {
  const { world, host, confined, runs } = await sandboxHost();
  const refusal = async (id: string) => {
    const attach = host.run(["attach", id]);
    expect(await attach.exit).toBe(1);
    return attach.stderr;
  };
  expect(await refusal("nothing")).toContain("No run has that id");

  const program = confined(["--", "sh", "-c", "cat; printf '\\033[?1003hlast'"], { interactive: true });
  await expect.poll(runs).toHaveLength(1);
  expect(await refusal((await runs())[0].id)).toContain("needs a terminal");
  program.child.stdin.end("piped\n");
  expect([await program.exit, program.stdout]).toEqual([0, "piped\nlast"]);

  const hook = host.run(["hook", "claude"], { interactive: true });
  const request = { hook_event_name: "UserPromptSubmit", session_id: "free", cwd: world.project, prompt: "Unconfined" };
  hook.child.stdin.end(JSON.stringify(request));
  await expect.poll(runs).toHaveLength(2);
  expect(await refusal((await runs()).find((run) => run.request === "Unconfined").id)).toContain("not confined");
});
