/** The real Codex. */

import { appendFileSync, existsSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { Host, World } from "../world";
import { kill, model, program, terminal, write } from "./common";

export async function codex(host: Host, steps: object[], ...connect: string[]) {
  const { world } = host;
  const { url, env: base, told } = await model(world, steps);
  await host.run(["connect", "codex", ...connect]).all();
  const env = { ...base, MOCK_API_KEY: "dummy" };
  const home = join(world.env.HOME, ".codex");
  const socket = join(home, "app-server-control/app-server-control.sock");
  const configure = (name: string, more = "") =>
    write(
      join(home, "config.toml"),
      `model = "${name}"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.daemon_updates = false
model_providers.mock = { name = "mock", base_url = "${url}/v1", wire_api = "responses", env_key = "MOCK_API_KEY" }
projects."${world.project}".trust_level = "trusted"
${more}
`,
    );
  const trust = "--dangerously-bypass-hook-trust";
  return {
    ...told,
    exec(...more: string[]) {
      // Patches are offered only under a model name that Codex knows.
      configure("gpt-5.5");
      return world.spawn(program("codex"), ["exec", "--skip-git-repo-check", trust, ...more, "go"], {
        env: { ...env, TERM: "dumb" },
      });
    },
    /** A terminal that runs the thread in its own process, as the flag for trust makes it do. */
    terminal() {
      // A known name would open an upgrade screen first.
      configure("mock");
      return terminal(world, env, [program("codex"), trust, "go"]);
    },
    socket,
    /** Trusts the hooks as the user would, which a thread in Codex's daemon needs. `settings` go in `config.toml`. */
    async trustHooks(settings = "") {
      configure("mock", settings);
      for (const { key, currentHash } of await listHooks(world, env)) {
        appendFileSync(join(home, "config.toml"), `[hooks.state."${key}"]\ntrusted_hash = "${currentHash}"\n`);
      }
    },
    /** Starts the daemon by hand. That spares the copy of Codex that a terminal makes for it. */
    async startDaemon() {
      rmSync(socket, { force: true });
      const daemon = world.spawn(program("codex"), ["app-server", "--listen", "unix://"], { env });
      await expect.poll(() => existsSync(socket), { timeout: 60_000 }).toBe(true);
      const target = readlinkSync(socket);
      onTestFinished(() => removeSocket(target));
      return daemon;
    },
    /** A plain `codex`, which starts the daemon unless it runs. */
    plainTerminal(...args: string[]) {
      onTestFinished(() => endStartedDaemon(home, socket));
      return terminal(world, env, [program("codex"), ...args]);
    },
  };
}

/** The hooks that Codex finds, each with its own verdict on whether it is trusted. */
export async function codexHooks(world: World) {
  return listHooks(world, (await model(world, [])).env);
}

async function listHooks(world: World, env: Record<string, string>): Promise<Record<string, string>[]> {
  const server = world.spawn(program("codex"), ["app-server"], { env, interactive: true });
  for (const message of [
    { id: 1, method: "initialize", params: { clientInfo: { name: "test", version: "1" } } },
    { method: "initialized" },
    { id: 2, method: "hooks/list", params: { cwds: [world.project] } },
  ]) {
    server.child.stdin.write(`${JSON.stringify(message)}\n`);
  }
  const reply = () => /^(\{"id":2,.*)\n/m.exec(server.stdout)?.[1];
  await expect.poll(reply).toBeDefined();
  server.child.stdin.end();
  await server.exit;
  return JSON.parse(reply() ?? "").result.data[0].hooks;
}

/** A daemon that a terminal has started leaves that terminal's process group. */
function endStartedDaemon(home: string, socket: string) {
  const file = join(home, "app-server-daemon/daemon.pid");
  if (!existsSync(file)) return;
  const updater = join(home, "app-server-daemon/daemon-updater.pid");
  for (const path of [updater, file].filter(existsSync)) kill(-JSON.parse(readFileSync(path, "utf8")).pid);
  if (existsSync(socket)) removeSocket(readlinkSync(socket));
}

/** The daemon's socket is outside the scratch folder, and only a link to it is inside. */
function removeSocket(target: string) {
  for (const path of [target, `${target}.lock`]) rmSync(path, { force: true });
}
