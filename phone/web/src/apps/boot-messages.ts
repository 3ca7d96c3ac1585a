/** What wicket's window and a boot page's say to each other before an app runs. */

import * as v from "valibot";
import type { StorageItems } from "./page-messages";

/** From the boot page's window to wicket's, before the app has run. */
export const fromBoot = v.picklist(["ready", "no_worker", "wiped", "not_wiped", "checked", "not_checked"]);
export type FromBoot = v.InferOutput<typeof fromBoot>;

/** From wicket's window to the boot page's. "open" brings two ports: one for requests, and one about the page. */
export type ToBoot = { kind: "wipe" | "check" } | ({ kind: "open" } & Opening);

export interface Opening {
  title: string;
  /** The address within the app to start at. It begins with a slash. */
  route: string;
  /** wicket's copy of the app's `localStorage`. */
  storage: StorageItems;
}
