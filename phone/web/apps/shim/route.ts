/** Tells the boot page where in the app the person is. */

import type { Bridge } from "../bridge";
import { before } from "./before";

export function watchRoute(bridge: Bridge, isResult: boolean): void {
  const resultPath = isResult ? path() : undefined;
  const report = (): void => bridge.onRoute(path() === resultPath ? undefined : path() + location.hash);
  for (const method of ["pushState", "replaceState"] as const) {
    before(History.prototype, method, () => queueMicrotask(report));
  }
  for (const type of ["popstate", "hashchange"]) addEventListener(type, report);
  // Routers that use the Navigation API cause none of the above.
  (window as { navigation?: EventTarget }).navigation?.addEventListener("currententrychange", report);
  report();
}

function path(): string {
  return location.pathname + location.search;
}
