/** What wicket and a boot page say about the app's page, on a port of their own. The app can take that port. */

import * as v from "valibot";
import { upTo } from "../protocol/up-to";

/** Of an address within the app. Far more than apps use, and nothing to `sessionStorage`. */
export const MAX_ROUTE = 8192;
/** Of a `tel:` or `mailto:` link, with its subject and text. */
export const MAX_CONTACT_URL = 4096;
/** The characters in all keys and values of the `localStorage` that wicket keeps. Each change copies them all. */
export const MAX_STORAGE = 1024 * 1024;
export const MAX_STORAGE_KEYS = 4096;

export type StorageItems = [key: string, value: string][];

export function fitsStorage(items: StorageItems): boolean {
  const size = items.reduce((sum, [key, value]) => sum + key.length + value.length, 0);
  return items.length <= MAX_STORAGE_KEYS && size <= MAX_STORAGE;
}

export const route = v.pipe(v.string(), v.maxLength(MAX_ROUTE), v.startsWith("/"));
export const storageItems = v.pipe(
  upTo(MAX_STORAGE_KEYS, v.tuple([v.string(), v.string()])),
  v.check((items) => fitsStorage(items)),
);

export const fromPage = v.variant("kind", [
  /** Sent after each navigation, even one that leaves the route as it was. */
  v.object({ kind: v.literal("route"), route }),
  v.object({ kind: v.literal("contact"), url: v.pipe(v.string(), v.maxLength(MAX_CONTACT_URL)) }),
  v.object({ kind: v.literal("storage"), items: storageItems }),
  /** Answers "back". Unless the app's frame `went`, wicket has to go back itself. */
  v.object({ kind: v.literal("back"), went: v.boolean() }),
]);
export type FromPage = v.InferOutput<typeof fromPage>;

/** "online": the computer has come back, so whatever failed is worth a try now. */
export type ToPage = "back" | "reload" | "online";
