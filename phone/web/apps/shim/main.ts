/** Runs first in each of an app's pages, and stands in for what a worker cannot see. It is no guard: an app can undo it. */

import { BOOT_PATH } from "../../src/apps/origins";
import { BRIDGE, type Bridge, type Bridged } from "../bridge";
import type { PageKind } from "../page-kind";
import { shimCookies } from "./cookies";
import { watchEdits } from "./edits";
import { shimFetch } from "./fetch";
import { shimLinks } from "./links";
import { runOwnPage } from "./own-pages";
import { shimRefusals } from "./refusals";
import { watchRoute } from "./route";
import { shimWebSocket } from "./socket";
import { watchSubmissions } from "./submissions";

function start(script: HTMLOrSVGScriptElement | null): void {
  const bridge = findBridge();
  // An app that hydrates the whole document expects only its own elements.
  script?.remove();
  if (!bridge) return;
  const kind = script?.dataset.kind as PageKind | undefined;
  if (kind === "hidden_referrer") retry(bridge);
  else install(bridge, kind);
}

function install(bridge: Bridge, kind: PageKind | undefined): void {
  shimCookies(bridge);
  shimWebSocket(bridge);
  shimFetch();
  shimLinks(bridge);
  shimRefusals();
  watchSubmissions(bridge);
  watchEdits(bridge);
  if (window === bridge.frame.contentWindow) {
    bridge.onPage();
    watchRoute(bridge, kind === "result" || kind === "form_problem");
  }
  if (kind && kind !== "result") addEventListener("DOMContentLoaded", () => runOwnPage(kind, bridge));
}

function findBridge(): Bridge | undefined {
  try {
    for (let above: Bridged = window; above !== top; above = above.parent) if (above[BRIDGE]) return above[BRIDGE];
  } catch {
    // Another origin's frame lies between.
  }
  return undefined;
}

/** Only the app can have navigated its own frame. The referrer of a first retry stops a second. */
function retry(bridge: Bridge): void {
  if (bridge.frame.contentWindow !== window || document.referrer.startsWith(`${location.origin}/`)) return;
  const wanted = location.href;
  document.documentElement.hidden = true;
  // From the same address, one with a fragment would only scroll.
  history.replaceState(null, "", `${BOOT_PATH}?retry`);
  location.replace(wanted);
}

start(document.currentScript);
