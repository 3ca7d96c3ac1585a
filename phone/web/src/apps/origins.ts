/** The origins of the web app and of its pool. Whoever serves these files fills them in, never a host. */

export const WEB_ORIGINS = listed("__WICKET_WEB_ORIGINS__");
/** For apps with no outside hosts. Their worker allows none, whatever it is told. */
export const CLOSED_ORIGINS = listed("__WICKET_CLOSED_ORIGINS__");
export const ONLINE_ORIGINS = listed("__WICKET_ONLINE_ORIGINS__");
export const POOL = [...CLOSED_ORIGINS, ...ONLINE_ORIGINS];

export const BOOT_PATH = "/wicket-boot.html";
/** After `BOOT_PATH`, it has the worker give its own boot page without asking the server. An older worker ignores it. */
export const FROM_WORKER = "#from-worker";
export const BOOT_SCRIPT_PATH = "/wicket-boot.js";
export const WORKER_PATH = "/wicket-worker.js";
export const SHIM_PATH = "/wicket-shim.js";
/** It comes with `Clear-Site-Data`. */
export const WIPE_PATH = "/wicket-wipe.txt";

export function appsAreSetUp(): boolean {
  return POOL.length > 0 && WEB_ORIGINS.includes(location.origin) && !POOL.includes(location.origin);
}

/** Those that an app may run on. */
export function originsFor({ network }: { network: string[] }): string[] {
  return network.length > 0 ? ONLINE_ORIGINS : CLOSED_ORIGINS;
}

/** A placeholder that nobody filled in lists nothing. */
function listed(origins: string): string[] {
  return origins.split(" ").filter((origin) => /^https?:\/\//.test(origin));
}
