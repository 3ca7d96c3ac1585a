/** `document.cookie`, backed by the jar on the host. */

import type { Bridge } from "../bridge";

export function shimCookies(bridge: Bridge): void {
  // As in a browser, the path is the one that the document was loaded from.
  const path = location.pathname;
  Object.defineProperty(document, "cookie", {
    configurable: true,
    get: () => bridge.readCookies(path),
    set: (cookie: unknown) => bridge.writeCookie(path, String(cookie)),
  });
  Object.defineProperty(navigator, "cookieEnabled", { configurable: true, value: true });
  // It would show the browser's own jar. Without it, apps fall back to `document.cookie`.
  Reflect.deleteProperty(window, "cookieStore");
}
