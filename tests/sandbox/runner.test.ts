/** `wicket run -- PROGRAM`: its settings, its prompts for hosts, its ask socket, and what it leaves behind. */

import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { write } from "../support/agents";
import { sandboxHost } from "../support/sandbox";

/** A server that is also the user's own proxy, and there answers for every host. So no name is ever looked up. */
async function server() {
  const tunnels: string[] = [];
  const http = createServer((request, response) => response.end(`${request.headers.host} answers\n`));
  http.on("connect", (request, socket) => {
    tunnels.push(request.url ?? "");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    http.emit("connection", socket);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  const host = `127.0.0.1:${(http.address() as AddressInfo).port}`;
  return { host, tunnels, env: { HTTP_PROXY: `http://${host}`, HTTPS_PROXY: `http://${host}` } };
}

test("a new host is a prompt while the connection waits, for once or for good, and the run lists its hosts", async () => {
  const { confined, answer, host, runs } = await sandboxHost();
  const { tunnels, env } = await server();
  const curl = (...hosts: string[]) =>
    confined(["--", "sh", "-c", hosts.map((it) => `curl -s ${it}`).join(";")], { env });
  const connect = (name: string) => ({ agent: "sh", action: { kind: "connect", host: name, port: 80 } });

  const first = curl("docs.example.com", "docs.example.com", "docs.example.com", "ads.example.com");
  await answer(connect("docs.example.com"), "allow");
  await answer(connect("docs.example.com"), "always");
  await answer(connect("ads.example.com"), "deny", "--feedback", "No adverts");
  await first.exit;
  expect(first.stdout.match(/docs.example.com answers/g)).toHaveLength(3);
  expect(first.stdout).toContain("No adverts");
  const hosts = [
    { host: "docs.example.com", reached: 3, blocked: 0 },
    { host: "ads.example.com", reached: 0, blocked: 1 },
  ];
  expect(await runs()).toMatchObject([{ state: "finished", sandbox: { hosts } }]);

  await host.run(["sandbox", "registries", "on"]).all();
  const second = curl("docs.example.com", "registry.npmjs.org");
  await second.exit;
  expect(second.stdout).toBe("docs.example.com answers\nregistry.npmjs.org answers\n");
  expect(tunnels.join()).not.toContain("ads");
});

test("no crash of the daemon opens a connection that nobody allowed, or loses a rule that was confirmed", async () => {
  const { confined, host, phone, prompts } = await sandboxHost();
  const { tunnels, env } = await server();
  const loop = 'while read -r name; do echo "\\"$(curl -s "$name" | grep -c answers)\\""; done';
  const program = confined(["--", "sh", "-c", loop], { env, interactive: true });
  const isReached = async () => (await program.next()) === "1";
  const rounds = Math.ceil(Number(process.env.WICKET_CRASHES ?? 24) / 3);
  for (let round = 0; round < rounds; round++) {
    const [name, decision] = [`host-${round}.example.com`, round % 2 ? "always" : "deny"];
    program.child.stdin.write(`${name}\n`);
    await expect.poll(prompts).toMatchObject([{ action: { host: name } }]);
    const answering = phone("answer", (await prompts())[0].id, decision);
    // The first rounds crash before the answer, and the last ones after it.
    await Promise.race([answering.exit, setTimeout(1000 * ((round / rounds) * Math.random()) ** 2)]);
    await host.daemon?.stop();
    const wasConfirmed = (await answering.exit) === 0;
    await host.up();

    let hasEnded = false;
    const outcome = isReached().finally(() => {
      hasEnded = true;
    });
    const denyWhatReturns = async () => {
      for (const { id } of await prompts().catch(() => [])) await phone("answer", id, "deny").exit;
      return hasEnded;
    };
    await expect.poll(denyWhatReturns).toBe(true);
    const wasReached = await outcome;
    if (decision === "deny") expect([wasReached, tunnels.join().includes(name)]).toEqual([false, false]);
    else if (wasConfirmed)
      expect([wasReached, JSON.stringify(await host.run(["policy"]).all())]).toEqual([
        true,
        expect.stringContaining(name),
      ]);
  }
  program.child.stdin.end();
  expect(await program.exit).toBe(0);
});

test("the settings add a loopback port, folders and a variable to one project, and take them away again", async () => {
  const { world, confined, host } = await sandboxHost();
  const local = await server();
  const [docs, out] = [world.folder("user/docs"), world.folder("user/out")];
  write(join(docs, "guide"), "a guide\n");
  write(join(docs, ".env"), "a secret\n");
  const script = `curl -s ${local.host}; cat ${docs}/guide ${docs}/.env; touch ${docs}/x ${out}/x; echo "$DB"`;
  const attempt = async (cwd = world.project) => {
    const run = confined(["--", "sh", "-c", `(${script}) 2>/dev/null`], { env: { DB: "db-url" }, cwd });
    await run.exit;
    return run.stdout;
  };
  const settings = [
    ["allow-host", `http://${local.host}/`],
    ["allow-read", docs],
    ["allow-write", `${out}/`],
    ["allow-env", "DB"],
  ];
  expect(await attempt()).toBe("\n");
  for (const setting of settings) await host.run(["sandbox", ...setting]).all();
  expect(await attempt(world.folder("another"))).toBe("\n");
  expect(readdirSync(out)).toEqual([]);
  expect(await attempt(world.folder("project/sub"))).toBe(`${local.host} answers\na guide\ndb-url\n`);
  expect([existsSync(join(docs, "x")), existsSync(join(out, "x"))]).toEqual([false, true]);

  for (const [, value = ""] of settings) await host.run(["sandbox", "remove", value]).all();
  expect(await attempt()).toBe("\n");
  for (const [path, reason] of [
    [world.env.HOME, "it is your home"],
    [join(world.dir, host.name, "store"), "in wicket's home"],
    ["/run", "sockets"],
  ] as const) {
    await expect(host.run(["sandbox", "allow-read", path]).all()).rejects.toThrow(reason);
  }
});

test("a file of settings or rules that cannot be read starts nothing", async () => {
  const { world, confined, host } = await sandboxHost();
  for (const [name, text, error] of [
    ["sandbox.toml", `[project."${world.project}"]\nhost = []\n`, "line 2"],
    ["policy.toml", "deny = [", "policy.toml"],
  ] as const) {
    write(join(world.dir, host.name, "sandbox.toml"), "");
    write(join(world.dir, host.name, name), text);
    const run = confined(["--", "touch", "ran"]);
    expect(await run.exit).toBe(1);
    expect(run.stderr).toContain(error);
  }
  expect(existsSync(join(world.project, "ran"))).toBe(false);
});

test("a program inside asks only in its own project's fleet, and cannot speak as the runner", async () => {
  const { world, confined, host, answer } = await sandboxHost();
  await host.run(["fleet", "add", "bank", world.folder("bank")]).all();
  const source = { agent: "Fake", project: join(world.dir, "bank"), thread: { run: "r", subagent: null } };
  const request = { action: { kind: "confirm", question: "Sure?" }, details: [], cut: 0 };
  const ask = (more: object) => ({ Ask: { source, fleet: null, request, timeout: null, mode: "Script", ...more } });
  const client = `const socket = require("net").connect(process.env.WICKET_HOME + "/ask.sock");
    socket.write(process.argv[1] + "\\n"); socket.pipe(process.stdout)`;
  const send = async (submission: object) => {
    const run = confined(["--", "node", "-e", client, JSON.stringify(submission)]);
    await run.exit;
    return run.stdout;
  };

  const asked = send(ask({}));
  await answer({ fleet: "default", agent: "Fake" }, "deny");
  expect(await asked).toContain('"decision":"deny"');
  expect(await send(ask({ fleet: "bank" }))).toContain("Failed");
  expect(await send(ask({ mode: "Boundary" }))).toContain("NotUnderstood");
  expect(await send({ Report: { source, event: { Sandbox: { hosts: [], ports: [22] } } } })).toContain("NotUnderstood");
});

test("it needs no set-up, ends as its program did, and leaves nothing behind even after it was killed", async () => {
  const { world } = await sandboxHost();
  const run = (script: string) => world.wicket("fresh", ["run", "--", "sh", "-c", script]);
  const left = () => [readdirSync(world.project), readdirSync(world.dir).filter((it) => it.startsWith("wicket-"))];
  world.handOver();
  const before = left();
  const excluded = readFileSync(join(world.project, ".git/info/exclude"), "utf8");

  const killed = run("echo kept > ~/note; mkdir -m 500 /tmp/closed; echo ready; exec sleep 600");
  await expect.poll(() => killed.stdout).toContain("ready");
  expect(killed.stderr).toContain("The daemon is not running");
  await expect(world.wicket("fresh", ["sandbox", "reset", "--yes"]).all()).rejects.toThrow("is running");
  await killed.stop("SIGKILL");
  expect(left()).not.toEqual(before);

  const second = run("cat ~/note; git status --short; wicket run -- true; exit 3");
  expect(await second.exit).toBe(3);
  expect(second.stdout).toMatch(/^kept\nwicket: This is a sandbox already/);
  expect(left()).toEqual(before);
  expect(readFileSync(join(world.project, ".git/info/exclude"), "utf8")).toBe(excluded);
  await world.wicket("fresh", ["sandbox", "reset", "--yes"]).all();
  expect(await run("test -e ~/note").exit).toBe(1);
});

test("a protected file in a new place is set aside, and both the desk and the run's page say so", async () => {
  const { confined, runs, world } = await sandboxHost();
  const run = confined(["--", "sh", "-c", `mkdir docs && echo '{"mcpServers":{"a":{}}}' > docs/.mcp.json`]);
  expect(await run.exit).toBe(0);
  expect(existsSync(join(world.project, "docs/.mcp.json"))).toBe(false);
  expect(run.stderr).toContain("set aside");
  expect(await runs()).toMatchObject([{ sandbox: { warnings: [expect.stringContaining("docs/.mcp.json")] } }]);
});

test("a run whose runner is killed ends", async () => {
  const { confined, runs } = await sandboxHost();
  const run = confined(["--", "sleep", "600"]);
  await expect.poll(runs).toMatchObject([{ state: "working" }]);
  await run.stop("SIGKILL");
  await expect.poll(runs).toMatchObject([{ state: "finished", steering: { arrives: "never" } }]);
});

test("a change of settings keeps the file's comments, is refused inside, and doctor finds a broken file", async () => {
  const { world, host, confined } = await sandboxHost();
  const file = join(world.dir, host.name, "sandbox.toml");
  const before = `# Mine\n[project."${world.project}/"]\nread = ["~/docs"] # why\n`;
  write(file, `\ufeff${before.replaceAll("\n", "\r\n")}`);
  world.handOver();
  await host.run(["sandbox", "allow-env", "FOO"]).all();
  expect(readFileSync(file, "utf8")).toBe(`${before}env = ["FOO"]\n`);

  const inside = confined(["--", "wicket", "sandbox", "registries", "on"]);
  expect([await inside.exit, inside.stdout]).toEqual([1, expect.stringContaining("outside the sandbox")]);

  const doctor = async () => {
    const checking = host.run(["doctor"]);
    await checking.exit;
    return checking.stdout.split("\n").filter((line) => line.includes('"check":"sandbox"'));
  };
  expect(await doctor()).toEqual([expect.stringContaining('"ok"')]);
  write(file, "host = []");
  expect(await doctor()).toEqual([expect.stringContaining('"fault"')]);
});
