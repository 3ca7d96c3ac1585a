/** The real Codex. */

import { join } from "node:path";
import { expect } from "vitest";
import type { Host, World } from "../world";
import { model, program, terminal, write } from "./common";

export async function codex(host: Host, steps: object[], ...connect: string[]) {
  const { world } = host;
  const { url, env: base, told } = await model(world, steps);
  await host.run(["connect", "codex", ...connect]).all();
  const env = { ...base, MOCK_API_KEY: "dummy" };
  const configure = (name: string) =>
    write(
      join(world.env.HOME, ".codex/config.toml"),
      `model = "${name}"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
model_providers.mock = { name = "mock", base_url = "${url}/v1", wire_api = "responses", env_key = "MOCK_API_KEY" }
projects."${world.project}".trust_level = "trusted"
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
    terminal() {
      // A known name would open an upgrade screen first.
      configure("mock");
      return terminal(world, env, [program("codex"), trust, "go"]);
    },
  };
}

/** The hooks that Codex finds, each with its own verdict on whether it is trusted. */
export async function codexHooks(world: World): Promise<Record<string, string>[]> {
  const { env } = await model(world, []);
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
