/** Tells the boot page when the person types, chooses, draws or drags, so that it does not reload the page unasked. */

import type { Bridge } from "../bridge";

export function watchEdits(bridge: Bridge): void {
  // Rich text editors cancel "beforeinput", and no "input" follows.
  for (const type of ["beforeinput", "input"]) addEventListener(type, () => bridge.onEdit(), true);

  let start = { clientX: 0, clientY: 0 };
  const onUp = (event: PointerEvent): void => {
    const isDrag = Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > LONGEST_TAP_PX;
    if (isDrag || event.composedPath()[0] instanceof HTMLCanvasElement) bridge.onEdit();
  };
  addEventListener("pointerdown", (event) => (start = event), true);
  // A touch that scrolls ends with "pointercancel" instead.
  addEventListener("pointerup", onUp, true);
}

const LONGEST_TAP_PX = 16;
