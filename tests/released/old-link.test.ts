/** Rights in a ledger that a released host shares, though it knows nothing of them. */

import { expect, test } from "vitest";
import type { Host } from "../support/world";
import { type Mix, MixedWorld } from "./support/mixed-world";
import { expectNativeAnswers, restart, states } from "./support/steps";

const USUAL = ["answer", "read", "send"];

async function setUp(mix: Partial<Mix>) {
  const world = new MixedWorld("current", mix);
  const [laptop, server] = [await world.host(), await world.host({ name: "server" })];
  await laptop.link(server, "api");
  const tablet = await laptop.pairNative("Tablet", "default", "server/api");
  await expect.poll(() => states(server)).toEqual({ Tablet: "active" });
  return { world, laptop, server, tablet };
}

async function rightsOn(host: Host) {
  return (await host.run(["devices", "rights", "Tablet"]).next()).rights;
}

test("a released joined host holds up nothing, widens nothing, and gets what it refused once it is upgraded", async () => {
  const { world, laptop, server, tablet } = await setUp({ server: "released" });
  expect(await rightsOn(laptop)).toEqual({ default: USUAL, "server/api": ["answer"] });
  await expect(laptop.run(["devices", "rights", "Tablet", "read"]).all()).rejects.toThrow(/update/i);
  expect(await rightsOn(laptop)).toEqual({ default: ["read"], "server/api": ["answer"] });

  // Each of these comes after the entry that the joined host refuses.
  await laptop.pairNative("Lost", "server/api");
  await laptop.run(["revoke", "Lost", "--wait"]).all();
  await server.run(["renew", "Tablet"]).all();
  await server.run(["rename", "Tablet", "Slate"]).all();
  await expect.poll(() => states(laptop)).toEqual({ Slate: "active", Lost: "revoked" });
  await laptop.run(["rename", "Slate", "Tablet"]).all();
  expect(await rightsOn(laptop)).toEqual({ default: ["read"], "server/api": ["answer"] });
  await expectNativeAnswers(tablet, server, "api");
  await expect.poll(() => laptop.run(["link", "list"]).all()).toMatchObject([{ problem: null }, { problem: null }]);

  world.mix.server = "current";
  await restart(server);
  await expect.poll(() => states(server)).toEqual({ Tablet: "active", Lost: "revoked" });
  await expect.poll(() => rightsOn(server)).toEqual({ api: USUAL, "laptop/default": ["read"] });
  await expect.poll(() => rightsOn(laptop)).toEqual({ default: ["read"], "server/api": USUAL });
});

test("a released desk gives only `answer`, and cannot give back what the joined host has taken", async () => {
  const { world, laptop, server } = await setUp({ laptop: "released" });
  expect(await rightsOn(server)).toEqual({ api: ["answer"], "laptop/default": ["answer"] });
  await server.run(["devices", "rights", "Tablet", "read", "--fleet", "api"]).all();
  await laptop.run(["renew", "Tablet"]).all();
  await laptop.run(["fleet", "rotate", "server/api", "--wait"]).all();
  await laptop.pairNative("Tablet", "server/api");
  await expect.poll(async () => (await rightsOn(server)).api).toEqual(["read"]);
  const asker = server.ask("make deploy", "--fleet", "api");
  expect([await asker.exit, await asker.next()]).toMatchObject([3, { answer: "none" }]);

  await laptop.pairNative("Lost", "default", "server/api");
  await expect.poll(() => states(server)).toHaveProperty("Lost");
  await server.run(["revoke", "Lost", "--wait"]).all();
  expect(await states(laptop)).toMatchObject({ Lost: "revoked" });

  world.mix.laptop = "current";
  await restart(laptop);
  await expect.poll(() => rightsOn(laptop)).toEqual({ default: ["answer"], "server/api": ["read"] });
});
