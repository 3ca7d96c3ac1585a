import { createHash, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { button, card, inApp, newPhone, pairByLink, sees } from "../support/browser";
import { doctor } from "../support/doctor";
import { listen } from "../support/ports";
import { behind } from "../support/proxies";
import { forward, serveExportedApp } from "../support/servers";
import { World } from "../support/world";

test("behind a proxy that strips the upgrade, both ends poll, and the doctor says why", async () => {
  const world = new World();
  const proxy = await behind(world, "nginx", { edit: (config) => config.replace(/proxy_set_header Upgrade.*/, "") });
  const host = await world.host({ relay: proxy.url, webUrl: await serveExportedApp(world) });
  const [page, tablet] = [await newPhone({ anyCertificate: true }), await host.pairNative()];
  await pairByLink(page, (await host.offer()).link);
  const ask = host.ask("survives");
  await sees(page, "survives");
  await world.relay?.stop();
  await world.startRelay("--public-url", proxy.url);
  await button(card(page, "survives"), "Allow").tap();
  expect(await ask.exit).toBe(0);

  // More than one ticket may hold open, so each has to be closed as its process ends.
  for (let round = 0; round < 20; round++) await tablet("prompts").all();
  await tablet("revoke", "Pixel", "--wait").all();
  await sees(page, /revoked|signed out/i);
  expect(await doctor(host)).toMatchObject({
    exit: "0",
    websocket: expect.stringMatching(/^warning.*a proxy strips its Upgrade header/),
  });
  expect(proxy.requests()).not.toMatch(/" 101 /);
});

test("polls that are lost, cut and repeated on the way lose nothing and add nothing", async () => {
  const world = new World();
  await world.startRelay();
  const network = await lossyNetwork(world.relayUrl);
  const host = await world.host({ relay: network.url, webUrl: world.relayUrl });
  const film = randomBytes(600_000).toString("hex");
  writeFileSync(join(world.folder("apps/films"), "film"), film);
  await host.deploy("films", "Films", { manifest: 'public = ["."]' });
  const [page, tablet] = [await newPhone(), await host.pairNative()];
  await pairByLink(page, (await host.offer()).link);

  const native = tablet("get", "films", "/film");
  await button(page, "Apps").tap();
  await button(page, "Films").tap();
  await sees(inApp(page), "This is films");
  const digest = (text: string) => createHash("sha256").update(text).digest("hex");
  expect(digest(await inApp(page).evaluate(async () => (await fetch("/film")).text()))).toBe(digest(film));
  expect([await native.exit, digest(native.stdout)]).toEqual([0, digest(film)]);
  expect(Math.min(...Object.values(network.faults))).toBeGreaterThan(3);
  expect(host.daemon?.stderr.match(/not connected|connected to|it got no answer/g)).toEqual([
    "connected to",
    "it got no answer",
  ]);
});

test.for([
  ["is busy", "HTTP/1.1 429 Busy\r\ncontent-length: 0\r\n\r\n"],
  ["is restarting", "HTTP/1.1 502 Down\r\ncontent-length: 0\r\n\r\n"],
  ["cuts one request", ""],
])("a relay that %s for a moment makes no host poll", async ([, answer = ""]) => {
  const world = new World();
  await world.startRelay();
  let failures = 0;
  const front = createTcpServer((client) =>
    failures-- > 0 ? client.once("data", () => client.end(answer)) : forward(client, world.relayUrl),
  );
  const host = await world.host({ relay: `http://127.0.0.1:${await listen(front)}` });
  await host.daemon?.stop();
  failures = 1;
  await host.up();
  await host.daemon?.stop("SIGTERM");
  expect([failures < 0, host.daemon?.stderr]).toEqual([true, expect.not.stringContaining("it polls")]);
});

/** It never answers an upgrade, and spoils three polls in ten. */
async function lossyNetwork(relayUrl: string) {
  const faults = { lost: 0, cut: 0, repeated: 0 };
  let polls = 0;
  const server = createServer(async (incoming, outgoing) => {
    const body = await buffer(incoming).catch(() => Buffer.alloc(0));
    const fault =
      incoming.url === "/v1/poll" ? (["lost", "", "", "cut", "", "", "repeated"] as const)[polls++ % 10] : "";
    if (fault) faults[fault]++;
    if (fault === "lost") return void outgoing.writeHead(502).end();
    const pass = () => request(relayUrl + incoming.url, { method: incoming.method, agent: false }).end(body);
    if (fault === "repeated")
      pass()
        .on("error", () => {})
        .on("response", (answer) => answer.resume());
    pass()
      .on("error", () => outgoing.destroy())
      .on("response", async (answer) => {
        const whole = await buffer(answer).catch(() => Buffer.alloc(0));
        outgoing.writeHead(answer.statusCode ?? 502, answer.headers);
        if (fault === "cut" && whole.length > 0)
          outgoing.write(whole.subarray(0, whole.length / 2), () => outgoing.destroy());
        else if (fault === "cut") outgoing.destroy();
        else outgoing.end(whole);
      });
  });
  server.on("upgrade", (_, socket) => socket.on("error", () => {}));
  return { url: `http://127.0.0.1:${await listen(server)}`, faults };
}
