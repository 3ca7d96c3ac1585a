/** The real Grok, Gemini CLI, Qwen Code, pi and oh-my-pi, which only `tests/agents/full/run` starts. */

import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { type Host, ROOT } from "../world";
import { model, terminal, write } from "./common";
import { API_KEY, type ConfinedAgent, REFUSED_PROGRAM, USERS_INSTRUCTION } from "./confined";

const packages = join(ROOT, "tests/agents/full/node_modules");
/** oh-my-pi runs on Bun, whose package links no program. */
const BUN_FOLDER = join(packages, `@oven/bun-linux-${process.arch === "arm64" ? "aarch64" : "x64"}/bin`);
const description = "A summary";

export interface MoreAgent extends ConfinedAgent {
  /** The arguments that skip its own prompts. */
  skipPrompts: string[];
  /** The arguments that start a turn in its terminal UI. */
  interactive: string[];
  /** A call that reads a file. */
  read(path: string): object;
}

function requireOnlyLoopback() {
  const addresses = Object.values(networkInterfaces()).flat();
  if (addresses.some((address) => !address?.internal)) throw new Error("Start these tests with tests/agents/full/run");
}

const QUIET = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
};

/** Qwen Code is a fork of Gemini CLI. */
const LIKE_GEMINI = {
  skipPrompts: ["--yolo"],
  interactive: ["-i", "go"],
  waitsForCommands: true,
  shell: (command) => ({ tool: "run_shell_command", input: { command, description } }),
  create: (file_path, content) => ({ tool: "write_file", input: { file_path, content } }),
  read: (file_path) => ({ tool: "read_file", input: { file_path } }),
} satisfies Partial<MoreAgent>;

/** Those that `wicket run` can start. */
export const MORE_CONFINED_AGENTS = {
  grok: {
    packages,
    args: ["grok", "go"],
    skipPrompts: ["--always-approve"],
    interactive: ["go"],
    shell: (command, timeout?) => ({ tool: "run_terminal_command", input: { command, description, timeout } }),
    create: (file_path, content) => ({ tool: "write", input: { file_path, content } }),
    read: (target_file) => ({ tool: "read_file", input: { target_file } }),
    setUp(url) {
      requireOnlyLoopback();
      const config = `cli.auto_update = false
features.telemetry = false
models.default = "own"
permission.deny = ["Bash(${REFUSED_PROGRAM} *)"]
[model.own]
model = "own"
base_url = "${url}/v1"
api_key = "${API_KEY}"
api_backend = "messages"
context_window = 200000
`;
      return { files: { ".grok/config.toml": config, ".grok/AGENTS.md": USERS_INSTRUCTION }, env: {} };
    },
  },
  gemini: {
    packages,
    args: ["gemini", "-i", "go"],
    ...LIKE_GEMINI,
    setUp(url) {
      requireOnlyLoopback();
      const auth = { selectedType: "gemini-api-key" };
      const settings = { ...QUIET, model: { name: "gemini-2.5-pro" }, security: { auth } };
      const rule = `toolName = "run_shell_command"\ncommandPrefix = "${REFUSED_PROGRAM}"\ndecision = "deny"\npriority = 100`;
      return {
        files: {
          ".gemini/settings.json": `// My settings\n${JSON.stringify(settings, null, 2)}\n`,
          ".gemini/policies/own.toml": `[[rule]]\n${rule}\n`,
          ".gemini/GEMINI.md": USERS_INSTRUCTION,
        },
        env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: API_KEY, GEMINI_CLI_TRUST_WORKSPACE: "true" },
      };
    },
  },
  qwen: {
    packages,
    args: ["qwen", "-i", "go"],
    ...LIKE_GEMINI,
    setUp(url) {
      requireOnlyLoopback();
      const settings = {
        ...QUIET,
        security: { auth: { selectedType: "anthropic" } },
        model: { name: "own" },
        modelProviders: { anthropic: [{ id: "own", baseUrl: url, envKey: "OWN_API" }] },
        env: { OWN_API: API_KEY },
        permissions: { deny: [`Bash(${REFUSED_PROGRAM} *)`] },
        // It would otherwise have the model write notes after the turn, with the same script.
        memory: { enableManagedAutoMemory: false },
      };
      return {
        files: { ".qwen/settings.json": JSON.stringify(settings), ".qwen/QWEN.md": USERS_INSTRUCTION },
        env: {},
      };
    },
  },
  pi: {
    packages,
    args: ["pi", "go"],
    skipPrompts: [],
    interactive: ["go"],
    waitsForCommands: true,
    shell: (command) => ({ tool: "bash", input: { command } }),
    create: (path, content) => ({ tool: "write", input: { path, content } }),
    read: (path) => ({ tool: "read", input: { path } }),
    setUp(url) {
      requireOnlyLoopback();
      const own = { baseUrl: url, api: "anthropic-messages", apiKey: "$OWN_API", models: [{ id: "own" }] };
      const refusal = `({ input }) => input.command?.startsWith("${REFUSED_PROGRAM}") && { block: true, reason: "No" }`;
      return {
        files: {
          ".pi/agent/models.json": JSON.stringify({ providers: { own } }),
          ".pi/agent/settings.json": JSON.stringify({ defaultProvider: "own", defaultModel: "own" }),
          ".pi/agent/extensions/own.js": `export default (pi) => pi.on("tool_call", ${refusal});\n`,
          ".pi/agent/AGENTS.md": USERS_INSTRUCTION,
        },
        env: { OWN_API: API_KEY, PI_OFFLINE: "1" },
      };
    },
  },
} satisfies Record<string, MoreAgent>;

export const MORE_AGENTS = {
  ...MORE_CONFINED_AGENTS,
  omp: {
    ...MORE_CONFINED_AGENTS.pi,
    args: ["omp", "go"],
    setUp(url) {
      requireOnlyLoopback();
      const own = { baseUrl: url, api: "anthropic-messages", apiKey: API_KEY, models: [{ id: "own" }] };
      const settings = {
        modelRoles: { default: "own/own" },
        startup: { checkUpdate: false, setupWizard: false },
        bash: { patterns: [{ match: `${REFUSED_PROGRAM} *`, approval: "deny" }] },
      };
      // JSON is YAML too.
      const files = {
        ".omp/agent/models.yml": JSON.stringify({ providers: { own } }),
        ".omp/agent/config.yml": JSON.stringify(settings),
      };
      return { files, env: {} };
    },
  },
} satisfies Record<string, MoreAgent>;

/** Sets an agent up for a model that makes these calls, and connects it with these options. */
export async function connected(host: Host, name: keyof typeof MORE_AGENTS, steps: object[], ...connect: string[]) {
  const { world } = host;
  const agent: MoreAgent = MORE_AGENTS[name];
  const { url, told } = await model(world, steps);
  const { files, env: own } = agent.setUp(url, packages);
  for (const [path, text] of Object.entries(files)) write(join(world.env.HOME, path), text);
  await host.run(["connect", name, ...connect]).all();
  const program = join(packages, ".bin", name);
  const env = { ...world.env, ...own, PATH: `${join(packages, ".bin")}:${BUN_FOLDER}:/usr/bin:/bin` };
  return {
    ...told,
    /** All that the model was told of its calls. */
    allResults: () =>
      told
        .results()
        .map(({ text }) => text)
        .join("\n"),
    /** Runs one turn without a terminal, and with its own prompts skipped. */
    print: () => world.spawn(program, ["-p", "go", ...agent.skipPrompts], { env: { ...env, TERM: "dumb" } }),
    terminal: (...more: string[]) => terminal(world, env, [program, ...more, ...agent.interactive]),
  };
}
