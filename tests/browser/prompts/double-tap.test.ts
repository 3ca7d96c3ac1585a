import { expect, test } from "vitest";
import { awaySwitch, button, card, newPhone, pairedPhone, sees } from "../../support/browser";
import { area, doubleTap } from "../../support/web/double-tap";
import { World } from "../../support/world";

test("nothing in the sheet takes the second half of a double tap on Deny", async () => {
  const host = await new World().host();
  const page = await pairedPhone(host);
  await page.clock.install();
  const hook = host.hook("Bash", { command: "make deploy" });
  const sheet = page.getByRole("dialog");
  await button(page, "Deny").tap({ trial: true });
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
  await button(page, "Deny").tap();
  // Which of them is under the finger depends on where the card was.
  for (const name of ["Deny", "Deny and stop", "Back", "Wait for me"]) {
    const { left, right, top, bottom } = await area(button(sheet, name));
    await page.touchscreen.tap((left + right) / 2, (top + bottom) / 2);
  }
  await page.clock.resume();
  expect(await page.getByLabel("Feedback for the agent").inputValue()).toBe("");
  await page.getByLabel("Feedback for the agent").fill("Not today");
  await button(sheet, "Deny").tap();
  const { decision } = (await hook.next()).hookSpecificOutput;
  expect([decision.message, decision.interrupt]).toEqual([expect.stringContaining("Not today"), undefined]);
});

test("a double tap neither skips the check words, nor leaves the inbox, nor undoes a first step", async () => {
  const host = await new World().host();
  const page = await newPhone();
  await page.clock.install();
  await page.goto((await host.offer()).link);
  const onward = button(page, "Open inbox");
  await doubleTap(page, button(page, "Pair"), onward);
  await sees(page, "same words");
  await onward.tap();

  const asker = host.ask("make test");
  await doubleTap(page, button(card(page, "make test"), "Allow"), awaySwitch(page));
  expect(await asker.exit).toBe(0);
  await button(page, "Devices").tap();
  await doubleTap(page, button(page, "Sign out…"), button(page, "Cancel"));
  await button(page, "Cancel").tap();
  await doubleTap(page, button(page, "Back to inbox"), awaySwitch(page));
  await sees(page, "Nothing is waiting");
});
