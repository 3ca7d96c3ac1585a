/** A terminal with a shell, as a user who is not root would start `wicket run` in. */

import { dirname, join } from "node:path";
import { expect } from "vitest";
import { AS_USER, type UserWorld } from "../sandbox";
import type { Host } from "../world";
import { terminal } from "./common";

let opened = 0;

export async function desk(world: UserWorld, host: Host, { env = {} as Record<string, string>, rows = 50 } = {}) {
  world.handOver();
  const PATH = `${dirname(world.binary)}:${env.PATH ?? world.env.PATH}`;
  const variables = { ...world.env, ...env, PATH, WICKET_HOME: join(world.dir, host.name) };
  // Without job control, all that it starts is in the group that the test's end kills.
  const command = [...AS_USER, "env", "PS1=$ ", "PROMPT_COMMAND=set +m", "bash", "--norc"];
  const shell = terminal(world, variables, command, `tmux-${opened++}`);
  shell.tmux("resize-window", "-y", `${rows}`);
  await expect.poll(shell.screen).toMatch(/^\$\n/);
  return {
    ...shell,
    enter(line: string) {
      shell.press("-l", `${line}\r`);
    },
    format: (format: string) => shell.tmux("display-message", "-p", format).trim(),
  };
}
