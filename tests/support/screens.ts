import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";

/** Checks that the screen fits a small phone. With WICKET_SCREENSHOTS set to a folder, it saves a picture too. */
export function checker(page: Page, colorScheme: string) {
  return async (name: string) => {
    const spills = await page.evaluate(() => {
      const tooWide = [...document.querySelectorAll("html, main, .scrolled, dialog")].filter(
        (box) => box.scrollWidth > box.clientWidth,
      );
      const tooSmall = [...document.querySelectorAll("button")].filter(
        (box) => Math.min(box.offsetWidth, box.offsetHeight) < 44,
      );
      return [...tooWide, ...tooSmall].map((box) => box.outerHTML.slice(0, 80));
    });
    expect(spills, name).toEqual([]);
    const folder = process.env.WICKET_SCREENSHOTS;
    if (!folder) return;
    await expect.poll(() => page.locator("[aria-disabled=true]:enabled").count()).toBe(0);
    await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`), animations: "disabled" });
  };
}
