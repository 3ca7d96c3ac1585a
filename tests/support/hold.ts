import type { Locator, Page } from "playwright-core";
import { button } from "./browser";

/** Puts a finger on a button once it is ready, and leaves it there. */
export async function press(target: Locator) {
  await target.tap({ trial: true });
  const { x = 0, y = 0, width = 0, height = 0 } = (await target.boundingBox()) ?? {};
  const spot = { x: x + width / 2, y: y + height / 2 };
  const screen = await target.page().context().newCDPSession(target.page());
  await screen.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [spot] });
  return {
    /** To this far above where it came down. */
    slide: (up: number) =>
      screen.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [{ x: spot.x, y: spot.y - up }] }),
    lift: () => screen.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] }),
    untilFull: () => target.getByText("Now let go").waitFor(),
  };
}

/** Allows a flagged prompt. */
export async function hold(within: Page | Locator, name = "Hold to allow") {
  const finger = await press(button(within, name));
  await finger.untilFull();
  await finger.lift();
}
