/** The page's service worker. Nothing is registered, and so nothing stored, until this is called. */

import type { ToWorker } from "./contract";

/** Resolves once a worker is active, or to nothing where the browser has none or could not install it. */
export async function registration(): Promise<ServiceWorkerRegistration | undefined> {
  registering ??= register().catch(() => undefined);
  const registered = await registering;
  // A first visit on a bad network can fail to install it, so the next call tries again.
  if (!registered) registering = undefined;
  return registered;
}

export function tell(worker: ServiceWorker | null | undefined, message: ToWorker): void {
  worker?.postMessage(message);
}

async function register(): Promise<ServiceWorkerRegistration | undefined> {
  // A static host may let the script be cached for hours.
  const registered = await navigator.serviceWorker.register(workerUrl(), { updateViaCache: "none" });
  const first = registered.active ?? registered.waiting ?? registered.installing;
  while (first && first.state !== "activated" && first.state !== "redundant") {
    await new Promise((changed) => first.addEventListener("statechange", changed, { once: true }));
  }
  return registered.active ? registered : undefined;
}

/** The one policy that the page may make, which takes no input and so vouches for no other address. */
function workerUrl(): string {
  const rules = { createScriptURL: () => "./worker.js" };
  const { trustedTypes } = window as { trustedTypes?: { createPolicy(name: string, given: Policy): Policy } };
  policy ??= trustedTypes?.createPolicy("wicket-worker", rules) ?? rules;
  return policy.createScriptURL("");
}

interface Policy {
  createScriptURL(input: string): string;
}

let policy: Policy | undefined;
let registering: Promise<ServiceWorkerRegistration | undefined> | undefined;
