/** Logins other than an API key, with the real agents and a scripted model. */

import { expect, test } from "vitest";
import { CONFINED_AGENTS, type ConfinedAgent, setUpAgent } from "../support/agents/confined";
import { sandboxHost } from "../support/sandbox";

const token = (claims: object) =>
  [{ alg: "RS256" }, claims, "signature"]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
const ACCESS_TOKEN = token({ exp: 4_000_000_000 });
const REFRESH_TOKEN = "the-refresh-token";

test("Claude Code works with a subscription, and wicket says that the login is inside", async () => {
  const { world, confined } = await sandboxHost();
  const login = { accessToken: ACCESS_TOKEN, refreshToken: REFRESH_TOKEN, expiresAt: 4e12, scopes: ["user:inference"] };
  const agent: ConfinedAgent = {
    ...CONFINED_AGENTS.claude,
    setUp: (url) => ({
      files: { ".claude/.credentials.json": JSON.stringify({ claudeAiOauth: login }) },
      env: { ANTHROPIC_BASE_URL: url },
    }),
  };
  const model = await setUpAgent(world, agent, [], { overTls: true });
  const run = confined(["claude", "-p", "go"], { env: model.env });
  expect([await run.exit, run.stdout], run.stderr).toEqual([0, "Finished.\n"]);
  expect(run.stderr).toContain("Your Claude login is readable inside");
  expect(model.keys()).toEqual([ACCESS_TOKEN]);
});

test("Codex works with a stand-in for a ChatGPT login", async () => {
  const { world, confined } = await sandboxHost();
  const account = { chatgpt_plan_type: "plus", chatgpt_account_id: "account" };
  const id_token = token({ email: "dev@example.com", "https://api.openai.com/auth": account });
  const tokens = { id_token, access_token: ACCESS_TOKEN, refresh_token: REFRESH_TOKEN, account_id: "account" };
  const agent: ConfinedAgent = {
    ...CONFINED_AGENTS.codex,
    setUp: (url) => ({
      files: {
        ".codex/auth.json": JSON.stringify({ auth_mode: "chatgpt", tokens }),
        ".codex/config.toml": `model = "gpt-5.5"
model_provider = "own"
chatgpt_base_url = "${url}/backend-api"
model_providers.own = { name = "own", base_url = "${url}/v1", wire_api = "responses", requires_openai_auth = true }
`,
      },
      env: {},
    }),
  };
  const model = await setUpAgent(world, agent, [], { overTls: true });
  const run = confined(["codex", "exec", "go"], { env: model.env });
  expect([await run.exit, run.stdout], run.stderr).toEqual([0, expect.stringContaining("Finished.\n")]);
  expect(model.keys()).toEqual([ACCESS_TOKEN]);
});
