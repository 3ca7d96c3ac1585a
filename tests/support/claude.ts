import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { onPath } from "./process";
import { type Host, ROOT } from "./world";

const CLAUDE = join(ROOT, "tests/agents/node_modules/.bin/claude");

export function bash(command: string) {
  return { tool: "Bash", input: { command, description: "A harmless-sounding summary" } };
}

/** The real Claude Code, connected to the host, with a scratch HOME and a model that makes these calls. */
export async function claudeCode(host: Host, steps: object[]) {
  const { world } = host;
  const [script, log] = [join(world.dir, "script.json"), join(world.dir, "model.jsonl")];
  writeFileSync(script, JSON.stringify({ steps, final: "Finished." }));
  const modelArgs = [join(ROOT, "tests/agents/mock-model.py"), "--script", script, "--log", log];
  const port = await world.spawn(onPath("python3"), modelArgs, { env: { PATH: process.env.PATH ?? "" } }).next();
  await host.run(["connect", "claude"]).all();
  const env = {
    ...world.env,
    PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}`,
    ANTHROPIC_API_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    // Whatever else it might call goes to the scripted model too, which refuses it.
    HTTPS_PROXY: `http://127.0.0.1:${port}`,
    NO_PROXY: "127.0.0.1",
  };

  return {
    /** Runs one turn without a terminal. */
    print: () => world.spawn(CLAUDE, ["-p", "go", "--permission-mode", "default"], { env: { ...env, TERM: "dumb" } }),

    /** Starts a turn in the terminal UI. */
    terminal(mode = "default") {
      const trusted = { [world.project]: { hasTrustDialogAccepted: true } };
      const state = { hasCompletedOnboarding: true, customApiKeyResponses: { approved: ["dummy"] }, projects: trusted };
      writeFileSync(join(world.env.HOME, ".claude.json"), JSON.stringify(state));
      const options = { cwd: world.project, env: { ...env, LANG: "C.UTF-8" }, encoding: "utf8" } as const;
      const tmux = (...args: string[]) =>
        execFileSync(onPath("tmux"), ["-S", join(world.dir, "tmux"), ...args], options);
      tmux(
        "new-session",
        "-d",
        "-x",
        "120",
        "-y",
        "50",
        "env",
        "TERM=xterm-256color",
        CLAUDE,
        "go",
        "--permission-mode",
        mode,
      );
      const pid = Number(tmux("display-message", "-p", "#{pane_pid}"));
      // Killed outright, so that it writes nothing more into the scratch folder. tmux ends with it.
      onTestFinished(() => void process.kill(pid, "SIGKILL"));
      return { screen: () => tmux("capture-pane", "-p"), press: (...keys: string[]) => tmux("send-keys", ...keys) };
    },

    /** What the model was told of each call. */
    results() {
      const records = readFileSync(log, "utf8")
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line));
      return records.filter((record) => record.kind === "tool_result");
    },
  };
}
