/**
 * Gives each screen an address. Addresses are fragments, such as `#/runs`, so any static host can serve them. The
 * fragments of pairing, recovery and notification links never start with a slash, and count as the inbox here.
 */

import { computed, signal } from "@preact/signals";

const SCREENS = [
  "inbox",
  "apps",
  "runs",
  "new-run",
  "run",
  "changes",
  "server",
  "preview",
  "history",
  "rules",
  "devices",
  "computers",
  "settings",
  "pair",
] as const;
export type Screen = (typeof SCREENS)[number];

export interface Route {
  screen: Screen;
  /** The open mini app. */
  app?: { host: string; name: string };
  /** The run whose conversation or changes are open, or whose dev server is open at `port`; or a previewed prompt. */
  run?: { host: string; id: string } | { host: string; id: string; port: string };
}

type Subject = Route["app"] | Route["run"];

/** What wicket keeps in a history entry. */
export interface Entry {
  /** The address of the screen that this one was opened from. */
  from?: string;
  /** Set on the entry that an open sheet adds, so that Back closes the sheet and nothing else. */
  isSheet?: boolean;
  /** Set while a mini app is open. */
  visit?: VisitMark;
  /** Set on the entry of an app's own link, which stands for the list of apps once the app is open. */
  isBeforeVisit?: boolean;
}

export interface VisitMark {
  id: string;
  /** The place in the history, counted from 1, that closing the app returns to. */
  exit: number;
  /** How often the app's frame has been replaced. */
  frames: number;
}

let closeSheet: (() => void) | undefined;
/** A closed sheet's entry is left in place, since `history.back()` would race with the next tap. Back skips it. */
let isOnSheetEntry = false;
/** Keeps a double tap from going back twice. */
let isGoingBack = false;

const current = signal(location.hash);
/** `location.hash`, as a signal. */
export const fragment = computed(() => current.value);
export const route = computed(() => parseRoute(current.value));

/** Keeps `route` current when the person uses Back or Forward, or opens a link. */
export function followHistory(): void {
  addEventListener("hashchange", readAddress);
  addEventListener("popstate", () => {
    const hasLeftSheet = isOnSheetEntry && !entry().isSheet && location.hash === current.value;
    if (hasLeftSheet && !closeSheet) history.back();
    closeSheet?.();
    readAddress();
  });
  readAddress();
}

/** Goes to a screen. Back then returns to the current one. */
export function navigate(screen: Screen, subject?: Subject): void {
  const next = fragmentOf(screen, subject);
  if (next !== location.hash) addEntry({ from: location.hash }, next);
}

/** For a screen's own way back. It leaves no entry by which Back would return to that screen. */
export function returnTo(screen: Screen, subject?: Subject): void {
  if (entry().from === fragmentOf(screen, subject)) leaveScreen();
  else replaceFragment(fragmentOf(screen, subject));
}

/** Goes back to the screen that this one was opened from, or else to the inbox. */
export function leaveScreen(): void {
  if (entry().from === undefined) {
    replaceFragment("");
  } else if (!isGoingBack) {
    isGoingBack = true;
    history.back();
  }
}

/** Has Back call `close`, until the returned function is called. */
export function closeOnBack(close: () => void): () => void {
  addEntry({ isSheet: true, visit: entry().visit }, location.hash);
  closeSheet = close;
  return () => {
    if (closeSheet === close) closeSheet = undefined;
  };
}

/** Changes the address without a new history entry, so that Back cannot return to the old address. */
export function replaceFragment(next: string): void {
  history.replaceState(null, "", location.pathname + next);
  readAddress();
}

export function fragmentOf(screen: Screen, subject?: Subject): string {
  if (subject) return `#/${screen}?${new URLSearchParams(subject)}`;
  return screen === "inbox" ? "" : `#/${screen}`;
}

export function isRoute(text: string): boolean {
  return text.startsWith("#/");
}

function parseRoute(text: string): Route {
  const [path, query] = text.split("?");
  const screen = SCREENS.find((known) => path === `#/${known}`) ?? "inbox";
  const parameters = new URLSearchParams(query);
  const [host, name, id, port] = ["host", "name", "id", "port"].map((key) => parameters.get(key));
  if (host && id) return { screen, run: port ? { host, id, port } : { host, id } };
  return screen === "apps" && host && name ? { screen, app: { host, name } } : { screen };
}

export function entry(): Entry {
  return history.state ?? {};
}

function addEntry(added: Entry, address: string): void {
  history[entry().isSheet ? "replaceState" : "pushState"](added, "", location.pathname + address);
  readAddress();
}

function readAddress(): void {
  isOnSheetEntry = entry().isSheet === true;
  isGoingBack = false;
  current.value = location.hash;
}
