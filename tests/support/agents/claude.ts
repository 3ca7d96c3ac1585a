/** The real Claude Code. */

import { join } from "node:path";
import type { Host } from "../world";
import { model, program, terminal, write } from "./common";

/** Launches an agent as in a terminal that is not tmux. */
export const OUTSIDE_TMUX = ["env", "-u", "TMUX", "-u", "TMUX_PANE"];

/** Claude Code's settings as version 0.1 wrote them. */
export function withoutLaterHooks(text: string) {
  const settings = JSON.parse(text);
  for (const event of ["MessageDisplay", "Notification", "Elicitation", "ElicitationResult"])
    delete settings.hooks[event];
  return JSON.stringify(settings);
}

/** `connect` are further arguments for `wicket connect`. */
export async function claudeCode(host: Host, steps: object[], ...connect: string[]) {
  const { world } = host;
  const { url, env: base, told } = await model(world, steps);
  await host.run(["connect", "claude", ...connect]).all();
  const env = {
    ...base,
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    // Lets root skip prompts.
    IS_SANDBOX: "1",
  };
  return {
    ...told,
    /** Runs one turn without a terminal. */
    print: (mode = "default", args = ["go"]) =>
      world.spawn(program("claude"), ["-p", ...args, "--permission-mode", mode], { env: { ...env, TERM: "dumb" } }),
    /** Starts a turn in the terminal UI. `launcher` is a command that is given the agent's own as its arguments. */
    terminal(mode = "default", { args = ["go"], launcher = [] as string[] } = {}) {
      const trusted = { [world.project]: { hasTrustDialogAccepted: true } };
      const state = { hasCompletedOnboarding: true, customApiKeyResponses: { approved: ["dummy"] }, projects: trusted };
      write(join(world.env.HOME, ".claude.json"), JSON.stringify(state));
      return terminal(world, env, [...launcher, program("claude"), ...args, "--permission-mode", mode]);
    },
  };
}
