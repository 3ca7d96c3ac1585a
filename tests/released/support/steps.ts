/** Steps that read the same in both versions. */

import type { Page } from "playwright-core";
import { expect } from "vitest";
import { button, card, deny } from "../../support/browser";
import type { Host } from "../../support/world";

export type NativePhone = Awaited<ReturnType<Host["pairNative"]>>;

export async function pairNativeGuest(host: Host, person: string, name: string): Promise<NativePhone> {
  const phone = (...args: string[]) => host.world.wicket(name, ["phone", ...args]);
  await phone("pair", (await host.offerGuest(person)).link, "--name", name).all();
  return phone;
}

export async function nextPrompt(phone: NativePhone) {
  return (await phone("prompts", "--wait").all())[0];
}

export async function expectNativeAnswers(phone: NativePhone, host: Host, fleet = "default") {
  const allowed = host.ask("make docs", "--fleet", fleet);
  await phone("answer", (await nextPrompt(phone)).id, "allow").all();
  expect(await allowed.exit).toBe(0);
  const denied = host.ask("make release", "--fleet", fleet);
  await phone("answer", (await nextPrompt(phone)).id, "deny", "--feedback", "Not today").all();
  expect([await denied.exit, await denied.next()]).toMatchObject([1, { answer: "deny", feedback: "Not today" }]);
}

/** Starts at the inbox. */
export async function expectWebAnswers(page: Page, host: Host, fleet = "default") {
  const allowed = host.ask(`make docs-${host.name}`, "--fleet", fleet);
  await button(card(page, `make docs-${host.name}`), "Allow").tap();
  expect(await allowed.exit).toBe(0);
  const denied = host.ask(`make release-${host.name}`, "--fleet", fleet);
  await deny(page, `make release-${host.name}`, "Not today");
  expect([await denied.exit, await denied.next()]).toMatchObject([1, { answer: "deny", feedback: "Not today" }]);
}

/** Each device's state, by its name. */
export async function states(host: Host) {
  const devices = await host.run(["devices", "--all"]).all();
  return Object.fromEntries(devices.map(({ name, state }) => [name, state]));
}

export async function restart(host: Host) {
  await host.daemon?.stop("SIGTERM");
  await host.up();
}
