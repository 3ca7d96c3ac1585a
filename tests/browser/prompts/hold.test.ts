import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { button, card, pairedPhone, sees } from "../../support/browser";
import { hold, press } from "../../support/hold";
import { World } from "../../support/world";

const RISKY = "git push --force origin main";

async function setUp() {
  const host = await new World().host();
  return { host, page: await pairedPhone(host) };
}

/** A denial can win only if nothing was allowed before it. */
async function expectUnanswered(page: Page, text: string) {
  // Not a tap, which Chromium spends on stopping the fling that a sliding finger began.
  await button(card(page, text), "Deny").click();
  await button(page.getByRole("dialog"), "Deny").click();
  await sees(page, /^Denied$/);
}

test("a flagged prompt is allowed by letting go of a full hold, whose progress shows", async () => {
  const { host, page } = await setUp();
  const asker = host.ask(RISKY);
  const allow = button(page, "Hold to allow");
  const filled = () => allow.evaluate((box) => getComputedStyle(box, "::before").scale);
  expect([await filled(), await button(page, "Allow").count()]).toEqual(["0 1", 0]);
  const finger = await press(allow);
  await finger.slide(5);
  await finger.untilFull();
  expect([await filled(), await host.status()]).toMatchObject(["1", { prompts: 1 }]);
  await finger.lift();
  expect(await asker.exit).toBe(0);
});

test("neither a tap nor a hold that the finger has left allows anything", async () => {
  const { host, page } = await setUp();
  host.ask(RISKY);
  const allow = button(page, "Hold to allow");
  await allow.tap();
  await sees(allow, "Hold longer");
  const finger = await press(allow);
  await finger.untilFull();
  await finger.slide(80);
  await allow.getByText("Now let go").waitFor({ state: "hidden" });
  await finger.slide(0);
  await finger.lift();
  await expectUnanswered(page, RISKY);
});

test("a hold is void once another prompt leaves, or its own button moves", async () => {
  const { host, page } = await setUp();
  host.ask(RISKY);
  await card(page, RISKY).waitFor();
  const other = host.ask("ls");
  await sees(page, "2 waiting");
  for (const disturb of [() => other.stop(), () => page.setViewportSize({ width: 360, height: 630 })]) {
    const finger = await press(button(page, "Hold to allow"));
    await finger.untilFull();
    await disturb();
    await page.getByText("Now let go").waitFor({ state: "hidden" });
    await finger.lift();
  }
  await expectUnanswered(page, RISKY);
});

test("a key, or a second tap, leads to a confirming step that more of the same cannot pass", async () => {
  const { host, page } = await setUp();
  const asker = host.ask(RISKY);
  const [allow, sheet] = [button(page, "Hold to allow"), page.getByRole("dialog")];
  await allow.tap();
  await allow.tap();
  await sees(sheet, "Rewrites history");
  await button(sheet, "Back").tap();
  await sheet.waitFor({ state: "detached" });

  await allow.tap({ trial: true });
  await allow.press("Enter");
  await button(sheet, "Confirm").tap({ trial: true });
  await page.keyboard.press("Enter");
  await page.keyboard.press("Escape");
  await expect.poll(() => page.locator(":focus").getAttribute("aria-label")).toBe("Hold to allow");
  expect(await host.status()).toMatchObject({ prompts: 1 });

  await allow.tap({ trial: true });
  await page.keyboard.press("Space");
  await button(sheet, "Confirm").tap({ trial: true });
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  expect(await asker.exit).toBe(0);
});

test("Allow always on a flagged prompt takes a hold too", async () => {
  const { host, page } = await setUp();
  host.hook("Bash", { command: "git push origin main" });
  await button(page, "Always…").tap();
  await sees(page, "stop asking?");
  expect(await button(page, "Allow always").count()).toBe(0);
  await hold(page, "Hold to allow always");
  await sees(page, "Allowed always");
});
