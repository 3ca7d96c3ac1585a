import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { button, card, deny, newPhone, sees } from "../support/browser";
import { faultyNetwork } from "../support/servers";
import { WICKET, World } from "../support/world";

async function openLink(stdout: () => string) {
  await expect.poll(stdout).toContain("expires in 5 minutes");
  const page = await newPhone();
  await page.goto(/http\S+#c=\w+/.exec(stdout())?.[0] ?? "");
  await button(page, "Pair").tap();
  await button(page, "Open inbox").tap();
  return page;
}

test("the demo needs no set-up, shows each answer arrive, and leaves nothing behind", async () => {
  const world = new World();
  const before = readdirSync(world.dir, { recursive: true });
  const demo = world.spawn(WICKET, ["demo"], { env: { PATH: "" } });
  const page = await openLink(() => demo.stdout);
  expect(demo.stdout).toContain("█▀▀▀▀▀█");

  await button(card(page, "npm test"), "Allow").tap();
  await button(card(page, "cart.js"), "Allow").tap();
  await deny(page, "git push --force", "Never that");
  await page.getByLabel("Postgres").tap();
  await button(page, "Send").tap();
  await expect
    .poll(() => demo.stdout)
    .toMatch(/Allowed by.*Allowed by.*Denied by.*Never that.*Postgres.*That was all/s);

  await demo.stop("SIGINT");
  expect([await demo.exit, demo.stderr]).toEqual([0, ""]);
  await sees(page, "This phone was revoked");
  expect(readdirSync(world.dir, { recursive: true })).toEqual(before);
});

test("with a public URL, a phone joins the demo through a tunnel", async () => {
  const world = new World();
  // A relay finds a free port, and gives it up for the demo.
  await world.startRelay();
  await world.relay?.stop();
  const tunnel = await faultyNetwork(world.relayUrl);
  const demo = world.spawn(WICKET, ["demo", "--listen", new URL(world.relayUrl).host, "--public-url", tunnel.url]);
  const page = await openLink(() => demo.stdout);
  expect(page.url()).toBe(`${tunnel.url}/`);
  await button(card(page, "npm test"), "Allow").tap();
  await expect.poll(() => demo.stdout).toContain("Allowed by");
});
