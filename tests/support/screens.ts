import { join } from "node:path";
import axe from "axe-core";
import type { Page } from "playwright-core";
import { expect } from "vitest";

/**
 * Checks that the screen fits a small phone, also with text at 200%, and that axe-core finds nothing serious on it.
 * With WICKET_SCREENSHOTS set to a folder, it saves pictures too.
 */
export function checker(page: Page, colorScheme: string) {
  return async (name: string) => {
    expect.soft(await page.evaluate(layoutFaults, "100%"), name).toEqual([]);
    expect.soft(await page.evaluate(layoutFaults, "200%"), `${name} with large text`).toEqual([]);
    expect.soft(await violations(page, colorScheme === "dark"), name).toEqual([]);
    const folder = process.env.WICKET_SCREENSHOTS;
    if (folder) await photograph(page, join(folder, `${name}-${colorScheme}`));
  };
}

/** The same in both themes, for a screen that a test of something else comes by. */
export async function checkBoth(page: Page, name: string) {
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await checker(page, colorScheme)(name);
  }
}

/** As a browser's setting for text size does. */
export function setTextSize(page: Page, size: string) {
  return page.evaluate((size) => document.documentElement.style.setProperty("font-size", size), size);
}

/** Runs in the page. The size is put back before the next frame, so the app never notices. */
function layoutFaults(textSize: string) {
  const { style } = document.documentElement;
  const before = style.fontSize;
  style.fontSize = textSize;
  const find = (fault: string, selector: string, isFaulty: (box: HTMLElement) => boolean) =>
    [...document.querySelectorAll<HTMLElement>(selector)]
      .filter(isFaulty)
      .map((box) => `${fault}: ${box.outerHTML.slice(0, 100)}`);
  const found = [
    ...find("too wide", "html, main, .scrolled, dialog, button", (box) => box.scrollWidth > box.clientWidth),
    ...find("spills", "html, .bar, .card, button", (box) => box.scrollHeight > box.clientHeight + 1),
    ...find("squeezed", "main, .scrolled", (box) => box.clientHeight < Math.min(box.scrollHeight, 88)),
    ...find("too small", "button, a, textarea, input:not([hidden]), select", (box) => {
      const target = box.closest("label") ?? box;
      return Math.min(target.offsetWidth, target.offsetHeight) < 44;
    }),
  ];
  style.fontSize = before;
  return found;
}

/** axe-core comes in through the debugger, so the page's policy stays as it ships. The dark theme changes only colours. */
async function violations(page: Page, onlyColours: boolean) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  return page.evaluate(async (onlyColours) => {
    // What is fading in has not reached its contrast.
    for (const animation of document.getAnimations()) {
      if (animation.effect?.getComputedTiming().endTime !== Number.POSITIVE_INFINITY) animation.finish();
    }
    const loaded: typeof axe = Reflect.get(window, "axe");
    // A mini app's frame is not wicket's, and thousands of lines are as legible as the first hundred.
    const { violations } = await loaded.run(
      { exclude: [".line:nth-child(n + 100)"] },
      {
        iframes: false,
        preload: false,
        resultTypes: ["violations"],
        ...(onlyColours && { runOnly: ["color-contrast"] }),
      },
    );
    return violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
  }, onlyColours);
}

async function photograph(page: Page, stem: string) {
  const usual = page.viewportSize() ?? LARGE_PHONE;
  const shoot = async (suffix: string) => {
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    await expect.poll(() => page.locator("[aria-disabled=true]:enabled").count()).toBe(0);
    await page.screenshot({ path: `${stem}${suffix}.png`, animations: "disabled" });
  };
  await shoot("");
  await setTextSize(page, "200%");
  await shoot("-200");
  await setTextSize(page, "");
  await page.setViewportSize(LARGE_PHONE);
  await shoot("-430");
  await page.setViewportSize(usual);
}

const LARGE_PHONE = { width: 430, height: 932 };
