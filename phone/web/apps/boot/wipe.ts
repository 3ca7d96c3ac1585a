import { wipeDatabases } from "./wipe-databases";

/** Removes what an app can have left on this origin. It fails unless all of that is gone. */
export async function wipe(): Promise<void> {
  localStorage.clear();
  sessionStorage.clear();
  wipeCookies();
  await Promise.all([wipeWorkers(), wipeCaches(), wipeFiles(), wipeBuckets()]);
  await wipeDatabases();
}

async function wipeWorkers(): Promise<void> {
  for (const registration of await navigator.serviceWorker.getRegistrations()) await registration.unregister();
}

async function wipeCaches(): Promise<void> {
  for (const name of await caches.keys()) await caches.delete(name);
}

async function wipeFiles(): Promise<void> {
  // Private windows refuse the file system, to apps as well.
  const root = await navigator.storage?.getDirectory?.().catch(() => undefined);
  if (!root) return;
  const names: string[] = [];
  for await (const name of root.keys()) names.push(name);
  for (const name of names) await root.removeEntry(name, { recursive: true });
}

async function wipeBuckets(): Promise<void> {
  const { storageBuckets } = navigator as { storageBuckets?: StorageBuckets };
  for (const name of (await storageBuckets?.keys()) ?? []) await storageBuckets?.delete(name);
}

/** Only an app that went round the shim has real cookies. Those of a parent domain are other sites', and stay. */
function wipeCookies(): void {
  for (const cookie of document.cookie.split("; ").filter(Boolean)) {
    for (const path of ["/", location.pathname]) {
      for (const domain of ["", `; domain=${location.hostname}`]) {
        for (const kind of ["", "; secure; samesite=none", "; secure; samesite=none; partitioned"]) {
          // biome-ignore lint/suspicious/noDocumentCookie: Safari has no Cookie Store before 18.4.
          document.cookie = `${cookie}; max-age=0; path=${path}${domain}${kind}`;
        }
      }
    }
  }
}

interface StorageBuckets {
  keys(): Promise<string[]>;
  delete(name: string): Promise<void>;
}
