import type { Page } from "playwright-core";
import { expect } from "vitest";
import { sized } from "../report";

/** A brisk flick: 3,600 px a second at 60 frames. */
export const PIXELS_PER_FRAME = 60;
export const FRAMES = sized(300, 5);

/** Scrolls the screen by `step` in each frame, and gives the times between the frames. */
export async function frames(page: Page, step: number) {
  const { gaps, travelled } = await page.locator("main").evaluate(
    async (list, { step, count }) => {
      const [gaps, start] = [[] as number[], list.scrollTop];
      for (let last = await new Promise(requestAnimationFrame); gaps.length < count; ) {
        list.scrollBy(0, step);
        const now = await new Promise(requestAnimationFrame);
        gaps.push(now - last);
        last = now;
      }
      return { gaps, travelled: list.scrollTop - start };
    },
    { step, count: FRAMES },
  );
  // Frames spent against an end of the list would flatter the figures.
  expect(travelled / (step * FRAMES)).toBeGreaterThan(0.95);
  return gaps;
}
