import type { Locator, Page } from "playwright-core";

/**
 * Taps `target`, and again on the same spot once the screen has `changed`. The page's timers stand still meanwhile, so
 * no slow machine can turn "at once" into "later".
 */
export async function doubleTap(page: Page, target: Locator, changed: Locator) {
  await target.tap({ trial: true });
  const first = await area(target);
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
  const spot = { x: (first.left + first.right) / 2, y: (first.top + first.bottom) / 2 };
  await page.touchscreen.tap(spot.x, spot.y);
  await changed.waitFor();
  await page.touchscreen.tap(spot.x, spot.y);
  await page.clock.resume();
}

export function area(target: Locator): Promise<DOMRect> {
  return target.evaluate((box) => box.getBoundingClientRect().toJSON());
}
