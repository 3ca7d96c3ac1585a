import { createServer } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { expect, test } from "vitest";
import { button, inApp, newPhone, pairByLink, sees } from "../support/browser";
import { doctor } from "../support/doctor";
import { listen } from "../support/ports";
import { behind, curl, issue, tinyproxy } from "../support/proxies";
import { certificate, forward } from "../support/servers";
import { WICKET, World } from "../support/world";

const OK = expect.stringMatching(/^ok/);

test.for(["nginx", "caddy"] as const)(
  "the example for %s carries prompts and apps, and callers' addresses",
  async (server) => {
    const world = new World();
    const proxy = await behind(world, server, { flags: ["--limit", "address-lookups=2"] });
    const host = await world.host({ relay: proxy.url });
    await host.deploy("films", "Films", { manifest: 'public = ["."]' });
    const page = await newPhone({ anyCertificate: true });
    await pairByLink(page, (await host.offer()).link);
    const ask = host.ask("ls");
    await button(page, "Allow").tap();
    expect(await ask.exit).toBe(0);
    await button(page, "Apps").tap();
    await button(page, "Films").tap();
    await sees(inApp(page), "This is films");
    expect(await doctor(host)).toMatchObject({
      exit: "0",
      dns: OK,
      tls: OK,
      websocket: OK,
      "web-app": OK,
      "app-origins": OK,
    });

    for (const answer of [/expired/, /too busy/]) {
      const guess = world.wicket("guesser", ["phone", "pair", (await host.offer()).link.replace(/#c=..../, "#c=0000")]);
      expect([await guess.exit, guess.stderr]).toEqual([1, expect.stringMatching(answer)]);
    }
    await world.relay?.stop();
    const errorPage = await curl(world, `https://app-01.localhost:${proxy.port}/`, "--include");
    expect(errorPage).toMatch(/ 502.*content-security-policy: default-src 'none'/is);
  },
);

test("behind a proxy with no names for apps, the first start asks for one DNS record", async () => {
  const flags = ["--data", "data", "--listen", "127.0.0.1:0", "--public-url", "relay.example.com"];
  const relay = new World().spawn(WICKET, ["relay", "serve", ...flags]);
  await expect.poll(() => relay.stdout).toMatch(/--relay https:..relay.example.com --invite \w+/);
  expect(relay.stdout.match(/A or AAAA|CNAME/g)).toEqual(["A or AAAA"]);
});

test("keepalives outlast a proxy that cuts idle connections", async () => {
  const world = new World();
  const silent = `location /silent { proxy_pass http://127.0.0.1:${await listen(createServer())}; }`;
  const edit = (config: string) => config.replace("location / {", `proxy_read_timeout 30s; ${silent} $&`);
  const proxy = await behind(world, "nginx", { edit });
  const host = await world.host({ relay: proxy.url });
  const tablet = await host.pairNative();
  const waiting = tablet("prompts", "--wait");
  await expect.poll(() => host.run(["devices"]).all()).toMatchObject([{ online: true }]);
  // nginx logs a WebSocket when it ends.
  const before = proxy.requests();
  expect(await curl(world, `${proxy.url}/silent`)).toMatch(/504/);
  expect(proxy.requests().slice(before.length)).not.toMatch(/\/v1\//);
  host.ask("ls");
  expect(await waiting.next()).toMatchObject({ command: "ls" });
});

test("a host goes through HTTPS_PROXY to a relay with a private CA, and to nowhere else", async () => {
  const world = new World();
  const [{ ca, cert, key }, proxy] = [await issue(world), await tinyproxy(world)];
  await world.startRelay("--cert", cert, "--key", key);
  const relay = world.relayUrl.replace("127.0.0.1", "localhost");
  const failure = async (env: Record<string, string>) => {
    const init = world.wicket("other", ["init", "--relay", relay], { env });
    expect([await init.exit, init.stderr]).toEqual([1, expect.not.stringContaining("hunter")]);
    return init.stderr;
  };
  expect(await failure({})).toMatch(/unknown authority.*WICKET_CA_FILE/);
  expect(await failure({ WICKET_CA_FILE: key })).toMatch(/WICKET_CA_FILE names .* holds none/);
  world.env.WICKET_CA_FILE = ca;
  expect(await failure({ HTTPS_PROXY: "socks5://ana:hunter2@127.0.0.1:1" })).toMatch(/HTTPS_PROXY must look like/);
  expect(await failure({ HTTPS_PROXY: proxy.url, NO_PROXY: "a.example,localhost" })).toMatch(/by invite/);
  expect(proxy.tunnels()).toEqual([]);
  expect(await failure({ https_proxy: proxy.url.replace("hunter2", "hunter3") })).toMatch(/by way of the proxy/);

  world.env.HTTPS_PROXY = proxy.url;
  const host = await world.host({ relay });
  const [tablet, ask] = [await host.pairNative(), host.ask("ls")];
  await tablet("answer", (await tablet("prompts", "--wait").next()).id, "allow").all();
  expect(await ask.exit).toBe(0);

  await world.relay?.stop();
  const before = proxy.tunnels().length;
  await expect.poll(() => proxy.tunnels().length).toBeGreaterThan(before + 2);
  expect(new Set(proxy.tunnels())).toEqual(new Set([new URL(relay).host]));
  expect(await doctor(host)).toMatchObject({
    exit: "1",
    connection: expect.stringMatching(/^fault.*by way of the proxy/),
  });
});

test("iroh goes through HTTPS_PROXY too", async () => {
  const world = new World();
  await world.startIrohRelay();
  const [{ trust, ...keys }, proxy, plain] = [await certificate(world), await tinyproxy(world), world.irohUrl];
  world.irohUrl = `https://localhost:${await listen(createTlsServer(keys, (client) => void forward(client, plain)))}`;
  Object.assign(world.env, { WICKET_CA_FILE: trust, HTTPS_PROXY: proxy.url });
  const host = await world.host({ carriers: ["iroh"] });
  const before = proxy.tunnels().length;
  await host.pairNative();
  expect([before > 0, proxy.tunnels().length > before]).toEqual([true, true]);
  expect(new Set(proxy.tunnels())).toEqual(new Set([new URL(world.irohUrl).host]));
});
