/** Wipes the copies that this phone may no longer keep. */

import { computed, signal } from "@preact/signals";
import type { Host } from "../../client/host";
import type { Phone, Tile } from "../../client/phone";
import { type Copy, emptied, ended, hasExpired } from "./copy";
import { editCopy, loadCopies } from "./store";

/** The folder apps whose hosts are online. */
export const reachableApps = signal<Tile[]>([]);

export function reviewCopies(phone: Phone): void {
  let verdicts: Map<Host, string> | undefined;
  const hosts = computed(() => new Map(phone.hosts.map((host) => [host, verdictOf(host)])));
  hosts.subscribe((latest) => {
    // Only news counts. A tab that has been frozen holds an old list, which may lack an app that another tab uses.
    const isNews = (host: Host): boolean => !verdicts || ![verdicts.get(host), ""].includes(latest.get(host));
    const news = [...latest.keys()].filter(isNews);
    verdicts = latest;
    queueMicrotask(() => {
      reachableApps.value = phone.tiles().filter(({ host, app }) => app.is_folder && host.status.is === "online");
      review(news).catch(console.error);
    });
  });
  const expire = (): void => void review([]).catch(console.error);
  setInterval(expire, EXPIRY_CHECK_MS);
  document.addEventListener("visibilitychange", () => document.hidden || expire());
}

/** What the host has said about this phone's apps on its present channel, as a text that can be compared. */
function verdictOf({ status, known }: Host): string {
  if (status.is === "refused") return status.reason;
  return status.is === "online" ? known.apps.map((app) => [app.id, app.is_folder]).join() || "none" : "";
}

async function review(hosts: Host[]): Promise<void> {
  for (const stored of await loadCopies()) {
    const host = hosts.find(({ id }) => id === stored.host);
    if (remainderOf(stored, host) === stored) continue;
    await editCopy([stored.host, stored.app], (copy) => copy && remainderOf(copy, host));
  }
}

function remainderOf(copy: Copy, host?: Host): Copy | undefined {
  const refusal = host?.status.is === "refused" ? host.status.reason : undefined;
  const isUnlisted = host && !host.known.apps.some((app) => app.id === copy.app && app.is_folder);
  if (isUnlisted || refusal === "signed_out") return ended(copy);
  // The desk can lift the other refusals, and the changes are then sent.
  if (refusal) return emptied(copy);
  return copy.data && hasExpired(copy.data, Date.now()) ? emptied(copy) : copy;
}

const EXPIRY_CHECK_MS = 60 * 60_000;
