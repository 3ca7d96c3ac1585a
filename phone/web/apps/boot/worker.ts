/** The boot page's dealings with its service worker. */

import { WORKER_PATH } from "../../src/apps/origins";
import { isBuiltInBoot } from "../built-in-boot";

/** Resolves once the current version is active, so that it does not take over while an app runs. */
export async function startWorker(): Promise<ServiceWorkerRegistration> {
  const known = await navigator.serviceWorker.getRegistration("/");
  // The server has just failed to answer, and a look for a newer worker could hang as well.
  if (known?.active && isBuiltInBoot()) return known;
  const registration = await navigator.serviceWorker.register(WORKER_PATH, { scope: "/" });
  if (known) await registration.update().catch(() => {});
  const newest = registration.installing ?? registration.waiting ?? registration.active;
  while (newest && newest.state !== "activated" && newest.state !== "redundant") {
    await new Promise((changed) => newest.addEventListener("statechange", changed, { once: true }));
  }
  if (!registration.active) throw new Error("The worker did not start.");
  return registration;
}

/** Browsers stop a worker after 30 seconds without an event, even in the middle of a response. */
export function keepAwake(registration: ServiceWorkerRegistration): void {
  setInterval(() => registration.active?.postMessage("awake"), KEEP_AWAKE_MS);
}

const KEEP_AWAKE_MS = 5000;
