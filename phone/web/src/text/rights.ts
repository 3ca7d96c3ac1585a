/** Says why a phone may not do something, and what to do at the desk. */

import type { Host } from "../client/host";
import { visible } from "../protocol/text";
import { names } from "./status";

/** `deed` follows "may not", such as "send messages". */
export function lacksRight(host: Host, deed: string): string {
  const { rights, device = "" } = host.welcome ?? {};
  if (!rights) return `To ${deed}, update wicket on ${names([host])}.`;
  return `This phone may not ${deed}. To change that, run “wicket devices rights ${visible(device)} all” on ${names([host])}.`;
}
