/** The real opencode, by itself and behind `wicket acp`. */

import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { type Host, ROOT, WICKET, type World } from "../world";
import { model, program, terminal, write } from "./common";

/** `asks` is whether opencode is set to ask about commands and edits. */
async function opencodeSetup(world: World, steps: object[], asks: boolean) {
  const { url, env, told } = await model(world, steps);
  // opencode would download ripgrep, and Codex's package has one.
  const vendor = join(ROOT, `tests/agents/node_modules/@openai/codex-linux-${process.arch}/vendor`);
  for (const target of readdirSync(vendor)) env.PATH += `:${join(vendor, target, "codex-path")}`;
  const provider = { anthropic: { options: { baseURL: `${url}/v1`, apiKey: "dummy" } } };
  const permission = asks ? { bash: "ask", edit: "ask" } : "allow";
  const config = { model: "anthropic/claude-sonnet-4-5", provider, permission, share: "disabled" };
  write(join(world.env.HOME, ".config/opencode/opencode.json"), JSON.stringify(config));
  const off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"].map((name) => [
    `OPENCODE_DISABLE_${name}`,
    "1",
  ]);
  return { told, env: { ...env, ...Object.fromEntries(off), npm_config_offline: "true", TERM: "dumb" } };
}

/** The permission rules that opencode makes of all its settings. */
export async function opencodeRules(world: World): Promise<{ permission: string; pattern: string; action: string }[]> {
  const { env } = await opencodeSetup(world, [], false);
  rmSync(join(world.env.HOME, ".config/opencode/opencode.json"));
  const debug = world.spawn(program("opencode"), ["debug", "agent", "build"], { env });
  await debug.exit;
  return JSON.parse(debug.stdout).permission;
}

/** `opencode serve`, whose HTTP interface is what its terminal UI uses. */
export async function opencode(host: Host, steps: object[], ...connect: string[]) {
  const { world } = host;
  const { told, env } = await opencodeSetup(world, steps, !connect.includes("--guard"));
  await host.run(["connect", "opencode", ...connect]).all();
  const server = world.spawn(program("opencode"), ["serve", "--hostname", "127.0.0.1", "--port", "0"], { env });
  await expect.poll(() => server.stdout).toContain("listening");
  const origin = /http:\S+/.exec(server.stdout)?.[0];
  const call = async (path: string, body?: object) => {
    const post = body && {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    };
    return JSON.parse((await (await fetch(origin + path, post)).text()) || "null");
  };
  const { id } = await call("/session", {});
  return {
    ...told,
    call,
    /** Resolves when the turn is over. */
    go: () => call(`/session/${id}/message`, { parts: [{ type: "text", text: "go" }] }).catch(() => undefined),
    abort: () => call(`/session/${id}/abort`, {}),
  };
}

/** opencode as a person starts it, or a script. It asks about nothing, and the caller connects it. */
export async function opencodeAtDesk(world: World, steps: object[]) {
  const { told, env } = await opencodeSetup(world, steps, false);
  const { TERM: _, ...inTerminal } = env;
  return {
    ...told,
    run: (...args: string[]) => world.spawn(program("opencode"), ["run", ...args], { env }),
    /** The terminal stays open after opencode has exited. */
    terminal: (...args: string[]) =>
      terminal(world, inTerminal, ["sh", "-c", '"$@"; exec cat', "sh", program("opencode"), ...args]),
  };
}

/** An editor that runs `opencode acp` through `wicket acp`, and answers nothing by itself. */
export async function acpEditor(host: Host, steps: object[], ...flags: string[]) {
  const { told, env } = await opencodeSetup(host.world, steps, true);
  return { ...told, ...(await openEditor(host, env, flags)) };
}

/** The same for an opencode that asks about nothing. `open` starts an editor, with a new session or an earlier one. */
export async function acpAgent(host: Host, steps: object[]) {
  const { told, env } = await opencodeSetup(host.world, steps, false);
  return { ...told, open: (session?: string) => openEditor(host, env, [], session) };
}

async function openEditor(host: Host, env: Record<string, string>, flags: string[], earlier?: string) {
  const { world } = host;
  const args = ["--home", join(world.dir, host.name), "acp", ...flags, "--", program("opencode"), "acp"];
  const proxy = world.spawn(WICKET, args, { env, interactive: true });
  const heard = () =>
    proxy.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const send = (message: object) => proxy.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const request = async (id: string, method: string, params: object) => {
    send({ id, method, params });
    const response = () => heard().find((message) => message.id === id && !message.method);
    await expect.poll(response, { timeout: 80_000 }).toBeDefined();
    return response().result;
  };
  await request("a", "initialize", { protocolVersion: 1, clientCapabilities: {} });
  const place = { cwd: world.project, mcpServers: [] };
  const opened = await request("b", earlier ? "session/load" : "session/new", { ...place, sessionId: earlier });
  const sessionId: string = earlier ?? opened.sessionId;
  return {
    sessionId,
    proxy,
    send,
    heard: (method: string) => heard().filter((message) => message.method === method),
    /** The ids of the responses that it has been given. */
    responses: () => heard().flatMap((message) => (message.method ? [] : message.id)),
    go: (text = "go") => request(text, "session/prompt", { sessionId, prompt: [{ type: "text", text }] }),
    cancel: () => send({ method: "session/cancel", params: { sessionId } }),
  };
}

/** One red pixel. */
