/** Where wicket keeps things for an app outside the app's own origin, and wiping them. */

import { Database } from "../client/database";
import { deletePieces } from "./offline/database";

/** Each app's `localStorage`, under the key `[host, app]`. Written only under the pool's lock. */
export const storageCopies = new Database("wicket-app-storage", 1, { copies: {} });

/** A server app's files under `[host, app, target]`, and their sizes under `[host, app]`. Losing them costs nothing. */
export const serverFiles = new Database("wicket-server-files", 1, { files: {}, sizes: {} }, "relaxed");

/** Starts the `sessionStorage` key of an app's route. The host and the app follow, each after a space. */
export const ROUTE_KEY = "wicket-route";

export async function wipeKept(keep: (host: string, app: string) => boolean): Promise<void> {
  for (const key of Object.keys(sessionStorage)) {
    const [prefix, host = "", app = ""] = key.split(" ");
    if (prefix === ROUTE_KEY && !keep(host, app)) sessionStorage.removeItem(key);
  }
  const keys = await storageCopies.run("readonly", (store) => store("copies").getAllKeys());
  for (const key of keys as [string, string][]) {
    if (!keep(...key)) await storageCopies.run("readwrite", (store) => store("copies").delete(key));
  }
  await serverFiles.run("readwrite", async (store) => {
    for (const key of (await store("sizes").getAllKeys()) as [string, string][]) {
      if (keep(...key)) continue;
      await deletePieces(store("files"), key);
      await store("sizes").delete(key);
    }
  });
}
