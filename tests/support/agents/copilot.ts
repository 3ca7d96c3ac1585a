/** The real Copilot CLI. */

import { join } from "node:path";
import { type Host, ROOT } from "../world";
import { model, program, terminal, write } from "./common";

export async function copilot(host: Host, steps: object[], ...connect: string[]) {
  const { world } = host;
  const { url, env: base, told } = await model(world, steps);
  await host.run(["connect", "copilot", ...connect]).all();
  const env = {
    ...base,
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_PROVIDER_TYPE: "anthropic",
    COPILOT_PROVIDER_BASE_URL: url,
    COPILOT_PROVIDER_API_KEY: "dummy",
    COPILOT_MODEL: "claude-sonnet-4.5",
    // It unpacks 200 MB of itself there, which the tests share.
    COPILOT_PKG_CACHE_HOME: join(ROOT, "tests/agents/node_modules/.cache/copilot"),
  };
  return {
    ...told,
    /** Runs one turn without a terminal. */
    print: (...more: string[]) =>
      world.spawn(program("copilot"), ["-p", "go", ...more], { env: { ...env, TERM: "dumb" } }),
    terminal(...more: string[]) {
      write(join(world.env.HOME, ".copilot/config.json"), JSON.stringify({ trusted_folders: [world.project] }));
      return terminal(world, env, [program("copilot"), "-i", "go", ...more]);
    },
  };
}
