import { createHash, randomBytes } from "node:crypto";
import { cpSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { button, card, newPhone, pairByLink, sees } from "../support/browser";
import { Nats, Node, twoNodes } from "../support/cluster";
import { freePort, listen } from "../support/ports";
import { issue } from "../support/proxies";
import { Host, World } from "../support/world";

describe.for([
  ["WebSockets", false],
  ["long-polling", true],
] as const)("two nodes, over %s", ([, polling]) => {
  test("a phone on one pairs, approves, downloads and revokes with a host on the other", async () => {
    const world = new World();
    const { a, b, host: start } = await twoNodes(world, (await Nats.start(world)).url, { polling });
    const [host, page] = [await start(), await newPhone()];
    await pairByLink(page, (await host.offer()).link);
    const [ask, tablet] = [host.ask("make it so"), await host.pairNative()];
    await button(card(page, "make it so"), "Allow").tap();
    expect(await ask.exit).toBe(0);

    const film = randomBytes(1_000_000).toString("hex");
    writeFileSync(join(world.folder("apps/films"), "film"), film);
    await host.deploy("films", "Films", { manifest: 'public = ["."]' });
    const download = tablet("get", "films", "/film");
    expect([await download.exit, digest(download.stdout)]).toEqual([0, digest(film)]);

    await tablet("revoke", "Pixel", "--wait").all();
    await sees(page, /revoked|signed out/i);
    const places = [a, b].map(async (node) => [
      await node.metric("hosts_online"),
      await node.metric('channels_total{caller="pairing"}'),
      await node.metric("links_broken_total"),
    ]);
    expect(await Promise.all(places)).toEqual([
      [1, 0, 0],
      [0, 2, 0],
    ]);
    expect((await a.metric("polled_sessions")) > 0).toBe(polling);
  });

  test("no answer is lost when NATS restarts, or either node is killed", async () => {
    const world = new World();
    const nats = await Nats.start(world);
    const { a, b, host: start } = await twoNodes(world, nats.url, { polling });
    const [host, page] = [await start(), await newPhone()];
    await pairByLink(page, (await host.offer()).link);

    for (const [name, victim] of Object.entries({ nats, b, a })) {
      const ask = host.ask(`survive ${name}`);
      await sees(page, `survive ${name}`);
      // Frozen first, so that the answer is on its way through it when it dies.
      victim.running?.child.kill("SIGSTOP");
      await button(card(page, `survive ${name}`), "Allow").tap();
      await victim.running?.stop();
      if (victim === nats) await victim.start();
      expect(await ask.exit).toBe(0);
      if (victim !== nats) await victim.start();
      // The phone goes back to its own node.
      await page.reload();
    }
    expect([await a.metric("hosts_online"), await b.metric("hosts_online")]).toEqual([0, 1]);
  });
});

test("mail waits in NATS for a host that is offline, and reaches one that is online on another node", async () => {
  const world = new World();
  const nats = await Nats.start(world);
  const { a, host: start } = await twoNodes(world, nats.url);
  const [desk, vm] = [await start(), await start("vm")];
  await desk.link(vm, "builds");
  const phones = [await desk.pairNative("One", "vm/builds"), await desk.pairNative("Two", "vm/builds")];
  await desk.pairNative("Three", "vm/builds");
  const devices = async () => (await vm.run(["devices"]).all()).map(({ name }) => name).sort();
  await expect.poll(devices).toEqual(["One", "Three", "Two"]);

  await vm.daemon?.stop();
  await expect
    .poll(() => a.run("hosts").all())
    .toMatchObject([{ online: true }, { offline_since: expect.any(Number) }]);
  const offline = phones[0]?.("prompts");
  await offline?.exit;
  expect(offline?.stderr).toContain("offline");
  expect(await desk.run(["revoke", "One"]).all()).toMatchObject([{ state: "pending" }]);
  await desk.daemon?.stop();
  await nats.running?.stop();
  await nats.start();
  await vm.up();
  await expect.poll(devices).toEqual(["Three", "Two"]);

  // A frozen host answers no sync, so only the letter can tell it.
  vm.daemon?.child.kill("SIGSTOP");
  expect(await desk.run(["revoke", "Two"]).all()).toMatchObject([{ state: "pending" }]);
  const logins = vm.daemon?.stderr;
  vm.daemon?.child.kill("SIGCONT");
  await expect.poll(devices).toEqual(["Three"]);
  expect(vm.daemon?.stderr.match(/connected to/g)).toEqual(logins?.match(/connected to/g));
});

test("the operator's commands act on the whole cluster, from any node's folder", async () => {
  const world = new World();
  const { a, b, url, host: start } = await twoNodes(world, (await Nats.start(world)).url);
  const init = async (name: string, node: Node, invite: string) => {
    const running = new Host(world, name).run(["init", "--relay", node.url, "--invite", invite]);
    return (await running.exit) === 0 ? "admitted" : running.stderr;
  };
  const [spare, shared] = [await a.invite("--name", "spare"), await a.invite("--name", "one")];
  expect(await b.run("invites").all()).toHaveLength(2);
  await b.run("withdraw", "spare").all();
  expect(await init("late", a, spare)).toContain("refused the invite");
  const rivals = await Promise.all([a, b, a, b].map((node, index) => init(`rival-${index}`, node, shared)));
  expect(rivals.filter((outcome) => outcome === "admitted")).toHaveLength(1);
  expect(await a.run("invites").all()).toEqual([]);

  const host = await start();
  expect(await b.run("hosts").all()).toMatchObject([
    { name: "laptop", online: true },
    { name: "one", online: false },
  ]);
  await b.run("remove", "laptop").all();
  await expect.poll(() => host.daemon?.stderr).toContain("admits computers by invite");
  expect(await a.run("hosts").all()).toMatchObject([{ name: "one" }]);
  await host.daemon?.stop();
  await host.run(["init", "--relay", url, "--invite", await a.invite()]).all();
  await host.up();

  await b.running?.stop();
  await a.running?.stop();
  expect((await b.run("hosts").all()).map(({ online }) => online)).toEqual([false, false]);
});

test("a host's newest login evicts an older one on another node", async () => {
  const world = new World();
  const { a, b, host: start } = await twoNodes(world, (await Nats.start(world)).url);
  const [host, twin] = [await start(), new Host(world, "twin")];
  await host.daemon?.stop("SIGTERM");
  cpSync(join(world.dir, "laptop"), join(world.dir, "twin"), { recursive: true });
  await host.up();
  await twin.run(["init", "--relay", b.url, "--invite", await a.invite()]).all();
  await twin.up();
  await expect.poll(() => host.daemon?.stderr).toContain("Another daemon logged in");
});

test("a node that is cut off from NATS serves its own hosts, and learns afterwards what it missed", async () => {
  const world = new World();
  const nats = await Nats.start(world);
  const wire = await wireTo(nats.port);
  const [a, b] = [await new Node(world, "a", wire.url).start(), await new Node(world, "b", nats.url).start()];
  const host = new Host(world, "laptop");
  await host.run(["init", "--relay", a.url, "--invite", await b.invite("--name", "laptop")]).all();
  await host.up();
  const tablet = await host.pairNative();

  wire.cut(true);
  await expect.poll(() => a.readiness()).toBe("NATS cannot be reached\n");
  const ask = host.ask("still here");
  await tablet("answer", (await tablet("prompts", "--wait").next()).id, "allow").all();
  expect(await ask.exit).toBe(0);
  await b.run("remove", "laptop").all();
  expect(await host.status()).toMatchObject({ connected: true });

  wire.cut(false);
  await expect.poll(() => host.daemon?.stderr).toContain("admits computers by invite");
  expect(await a.readiness()).toBe("ready\n");
});

test("a host that leaves while NATS is down is known to be offline afterwards", async () => {
  const world = new World();
  const nats = await Nats.start(world);
  const { a, b, host: start } = await twoNodes(world, nats.url);
  const host = await start();
  await nats.running?.stop();
  await expect.poll(() => a.readiness()).toContain("NATS");
  await host.daemon?.stop();
  await expect.poll(() => a.metric("hosts_online")).toBe(0);
  await nats.start();
  await expect.poll(() => b.run("hosts").all()).toMatchObject([{ online: false, offline_since: expect.any(Number) }]);
});

test("a letter for a host on a frozen node is still taken", async () => {
  const world = new World();
  const { a, host: start } = await twoNodes(world, (await Nats.start(world)).url);
  const [desk, vm] = [await start(), await start("vm")];
  await desk.link(vm, "builds");
  await desk.pairNative("Lost", "vm/builds");
  await desk.daemon?.stop("SIGTERM");
  a.running?.child.kill("SIGSTOP");
  expect(await desk.run(["revoke", "Lost"]).all()).toContainEqual(
    expect.objectContaining({ host: "vm", state: "pending", mailed: true }),
  );
});

test("a node takes 1,024 links and hangs up on the rest", async () => {
  const world = new World();
  const nats = await Nats.start(world);
  const { a, host } = await twoNodes(world, nats.url);
  const other = connect(nats.port, "127.0.0.1").on("error", () => {});
  let heard = "";
  other.on("data", (bytes) => (heard += bytes)).write('CONNECT {"verbose":false}\r\nSUB wicket.link.> 1\r\n');
  // The phone's node calls the host's, at an odd end.
  await (await host()).pairNative("Phone");
  const node = /MSG (wicket\.link\.\w+)\.\w*[13579bdf] /.exec(heard)?.[1];
  let end = 1;
  const flood = () => {
    for (let count = 0; count < 1100; count++, end += 2) {
      other.write(`PUB ${node}.${end.toString(16)} wicket.link.0.0 8\r\n${"\0".repeat(8)}\r\n`);
    }
    return a.metric("links");
  };
  await expect.poll(flood, { interval: 500 }).toBe(1024);
  await expect.poll(() => heard.includes("MSG wicket.link.0.0 1 0\r\n")).toBe(true);
  expect(await a.metric("links")).toBeLessThanOrEqual(1024);
  other.destroy();
});

test("a NATS that has lost its disk loses no pairing", async () => {
  const world = new World();
  const nats = await Nats.start(world);
  const { a, host: start } = await twoNodes(world, nats.url);
  const host = await start();
  const tablet = await host.pairNative();
  await nats.running?.stop();
  rmSync(nats.folder, { recursive: true });
  await nats.start();
  await expect.poll(() => host.daemon?.stderr).toContain("admits computers by invite");
  await host.daemon?.stop();
  await host.run(["init", "--invite", await a.invite()]).all();
  await host.up();
  expect(await tablet("prompts").all()).toEqual([]);
});

test("with three NATS servers, any one may die", async () => {
  const world = new World();
  const servers = await Nats.startThree(world);
  const { a, host: start } = await twoNodes(world, servers.map(({ url }) => url).join(","));
  const host = await start();
  const tablet = await host.pairNative();
  const isOld = /Version: +2\.(9|10)\./.test(servers[0]?.running?.stderr ?? "");
  expect(a.running?.stderr.includes("update NATS to 2.11")).toBe(isOld);
  for (const server of servers) {
    await server.running?.stop();
    await expect.poll(() => tablet("prompts").exit, { timeout: 60_000 }).toBe(0);
    await server.start();
    await expect.poll(() => a.run("hosts").all(), { timeout: 60_000 }).toMatchObject([{ online: true }]);
  }
});

test("a node that starts before the third NATS server waits for it", async () => {
  const world = new World();
  const [first, , third] = await Nats.startThree(world);
  if (!first || !third) throw new Error("There are not three servers.");
  await third.running?.stop();
  const watcher = connect(first.port, "127.0.0.1").on("error", () => {});
  let heard = "";
  watcher.on("data", (bytes) => (heard += bytes)).write('CONNECT {"verbose":false}\r\nSUB $JS.API.STREAM.INFO.> 1\r\n');
  const starting = new Node(world, "a", first.url).start();
  // The second request shows that the first try has failed.
  await expect.poll(() => heard.split("MSG $JS.API.STREAM.INFO.WICKET_HOSTS").length).toBeGreaterThan(2);
  watcher.destroy();
  await third.start();
  expect(await (await starting).invite()).toBeTruthy();
});

test("a relay that becomes a node brings its hosts, invites and mail, and cannot fall back on its old folder", async () => {
  const world = new World();
  const [node, gone] = [new Node(world, "relay", (await Nats.start(world)).url), await world.host({ name: "gone" })];
  await node.run("remove", (await node.run("hosts").next()).id).all();
  await gone.daemon?.stop();
  const [desk, vm] = [await world.host(), await world.host({ name: "vm" })];
  await desk.link(vm, "builds");
  await desk.pairNative("Lost", "vm/builds");
  await expect.poll(() => vm.run(["devices"]).all()).toHaveLength(1);
  await vm.daemon?.stop();
  await desk.run(["revoke", "Lost"]).all();
  await desk.daemon?.stop();
  await node.invite("--name", "unused");
  await world.relay?.stop();

  node.url = world.relayUrl;
  await node.start("--open");
  await vm.up();
  await expect.poll(() => vm.run(["devices"]).all()).toEqual([]);
  expect(await gone.run(["init"]).exit).toBe(1);
  await node.run("withdraw", "unused").all();
  await node.running?.stop();
  await node.start();
  expect(await node.run("invites").all()).toEqual([]);
  await node.running?.stop();
  await expect(world.startRelay()).rejects.toThrow("Give --nats again");
});

test("NATS is reached over TLS with a password, which no error or log repeats", async () => {
  const world = new World();
  const { ca, cert, key } = await issue(world);
  const guard = `tls { cert_file: "${cert}", key_file: "${key}" }\nauthorization { user: ana, password: "hunter2/@" }`;
  const { port } = await Nats.start(world, guard);
  const url = `tls://ana:hunter2%2F%40@localhost:${port}`;
  const refusal = async (nats: string, ...flags: string[]) => {
    const running = new Node(world, "a", "").run("serve", "--listen", "127.0.0.1:0", "--nats", nats, ...flags);
    expect([await running.exit, running.stderr]).toEqual([1, expect.not.stringContaining("hunter2")]);
    return running.stderr;
  };
  expect(await refusal(url)).toMatch(/NATS cannot be reached.*certificate/);
  world.env.WICKET_CA_FILE = ca;
  expect(await refusal(url.replace("%40", ""))).toMatch(/authorization violation.*password/);
  expect(await refusal(`tls://ana:hunter2/@@localhost:${port}`)).toContain("percent-encode");
  expect(await refusal(`nats://ana:hunter2@127.0.0.1:${await freePort()}`)).toContain("that it is running");
  expect(await refusal(url, "--domain", "localhost", "--acme-directory", "https://localhost:1")).toContain("--cert");

  world.env.WICKET_LOG = "trace";
  const node = await new Node(world, "a", url).start();
  expect(await node.invite()).toMatch(/^[0-9a-f]{32}$/);
  expect(statSync(join(world.dir, "a/nats")).mode & 0o777).toBe(0o600);
  await node.running?.stop("SIGTERM");
  expect(`${node.running?.stdout}${node.running?.stderr}`).not.toContain("hunter2");
});

function digest(text: string) {
  return createHash("sha256").update(text).digest("hex");
}

/** A way to a port that can be cut, and mended. */
async function wireTo(port: number) {
  let isCut = false;
  const open = new Set<{ destroy(): void }>();
  const server = createServer((near) => {
    if (isCut) return void near.destroy();
    const far = connect(port, "127.0.0.1");
    for (const socket of [near, far]) open.add(socket.on("error", () => {}));
    near.pipe(far).pipe(near);
  });
  const cut = (now: boolean) => {
    isCut = now;
    for (const socket of open) socket.destroy();
  };
  return { url: `nats://127.0.0.1:${await listen(server)}`, cut };
}
