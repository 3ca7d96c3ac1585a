/** Opens a mini app in a frame, on an origin of its own. */

import type { KnownHost } from "../client/keyring";
import type { HostId, ListedApp } from "../generated/protocol";
import { POOL, WEB_ORIGINS } from "./origins";

export type FrameState =
  { is: "opening" | "open" } | { is: "failed"; why: "not_set_up" | "no_worker" | "no_origin" | "unreachable" | "gone" };

export function openApp(
  _container: HTMLElement,
  _host: () => KnownHost,
  _app: ListedApp,
  onState: (state: FrameState) => void,
): { close(): void } {
  onState({ is: "failed", why: appsAreSetUp() ? "no_worker" : "not_set_up" });
  return { close() {} };
}

export function appsAreSetUp(): boolean {
  return POOL.length > 0 && WEB_ORIGINS.includes(location.origin) && !POOL.includes(location.origin);
}

export async function forgetApps(_keep: (host: HostId, app: string) => boolean): Promise<void> {}
