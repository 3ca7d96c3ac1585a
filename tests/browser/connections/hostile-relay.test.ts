import { expect, test } from "vitest";
import { fromBase64Url } from "../../../phone/web/src/protocol/bytes";
import { openCard } from "../../../phone/web/src/protocol/card";
import { button, card, pairedPhone, sees, stored } from "../../support/browser";
import { HostileRelay, SEEDS, TRICKS } from "../../support/hostile-relay";
import { serveExportedApp } from "../../support/servers";
import { type Host, World } from "../../support/world";

const LONG_WAIT = { timeout: 120_000 };

async function stateOf(host: Host, name: string) {
  return (await host.run(["devices", "--all"]).all()).find((device) => device.name === name)?.state;
}

test.for(SEEDS)(
  "a hostile relay reads, forges and confirms nothing, with seed %s",
  { timeout: 300_000 },
  async (seed) => {
    const world = new World();
    await world.startRelay();
    const [relay, webUrl] = [await HostileRelay.start(world.relayUrl, seed), await serveExportedApp(world)];
    const desk = await world.host({ name: "planted-desk", relay: relay.url, webUrl });
    const vm = await world.host({ name: "planted-vm", relay: relay.url, webUrl });
    await desk.link(vm, "planted-fleet");
    const page = await pairedPhone(desk, "planted-browser", ["planted-desk/default", "planted-fleet"]);
    await desk.pairNative("planted-lost", "planted-fleet");
    for (const { id, noise_key } of (await stored(page, "hosts")).map((host) => openCard(host.card))) {
      relay.hostKeys.set(id, fromBase64Url(noise_key));
    }

    relay.isHostile = true;
    const native = (...args: string[]) => world.wicket("native", ["phone", ...args]);
    const { code, link } = await desk.offer();
    await expect.poll(() => native("pair", link, "--name", "planted-native").exit, LONG_WAIT).toBe(0);
    const unanswered = desk.ask("planted, and never answered");

    async function prompt(round: number) {
      const [command, isRaced] = [`planted command ${round}.`, relay.below(2) === 0];
      const asker = desk.ask(command);
      await card(page, command).waitFor(LONG_WAIT);
      const find = () =>
        native("prompts")
          .all()
          .then(
            (all) => all.find((it) => it.command === command)?.id,
            () => {},
          );
      let id = "";
      await expect.poll(async () => (id = await find()), LONG_WAIT).toBeTruthy();
      const denial = isRaced ? native("answer", id, "deny", "--feedback", "planted feedback") : undefined;
      // A tap while it is cut off may do nothing, and the card leaves if the other phone wins.
      const tap = () => button(card(page, command), "Allow").tap({ timeout: 1000 }).catch(String);
      await expect.poll(() => tap().then(() => asker.child.exitCode), LONG_WAIT).not.toBeNull();

      const { answer, by } = await asker.next();
      expect(isRaced ? ["allow planted-browser", "deny planted-native"] : ["allow planted-browser"]).toContain(
        `${answer} ${by}`,
      );
      if ((await denial?.exit) === 0) expect(answer).toBe("deny");
      expect(await desk.run(["audit", "--search", command]).all()).toMatchObject([{ kind: answer, by }]);
    }

    await vm.daemon?.stop();
    const revoke = async () => {
      const revoking = desk.run(["revoke", "planted-lost"]);
      await revoking.exit;
      return JSON.parse(revoking.stdout.split("\n").find((line) => line.includes("planted-vm")) ?? "{}").state;
    };
    let round = 0;
    while (round < 3 || relay.used.size < TRICKS.length || relay.told.length === 0) {
      await prompt(round++);
      expect(await revoke()).toBe("pending");
    }
    vm.daemon = vm.run(["up"]);
    await expect.poll(revoke, LONG_WAIT).toBe("confirmed");
    await vm.daemon.stop();
    expect(await stateOf(vm, "planted-lost")).toBe("revoked");

    relay.isHostile = false;
    await sees(page, "planted, and never answered");
    expect([unanswered.child.exitCode, (await stored(page, "hosts")).length]).toEqual([null, 2]);
    const devices = await desk.run(["devices"]).all();
    expect(devices.map(({ name, state }) => `${name} ${state}`).sort()).toEqual([
      "planted-browser active",
      "planted-native active",
    ]);
    await expect.poll(() => native("prompts").exit).toBe(0);
    expect(relay.told.filter((said) => said !== '{"kind":"refused","reason":"unknown"}')).toEqual([]);
    const seen = Buffer.concat(relay.seen);
    expect([code.slice(0, 4), "planted", code.slice(5).replace("-", "")].map((text) => seen.includes(text))).toEqual([
      true,
      false,
      false,
    ]);
    const tricks = [...relay.used.values()].reduce((sum, count) => sum + count);
    process.stdout.write(`Seed ${seed}: ${round} prompts, ${relay.seen.length} frames, ${tricks} tricks\n`);
  },
);
