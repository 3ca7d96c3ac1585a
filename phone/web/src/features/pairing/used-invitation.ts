/** The invitation that this phone last paired with. A guest taps it again to get to their apps. */

import { attempt } from "../../client/persistence";
import type { Link } from "../../protocol/code";

/** Only the code's public part is kept. */
export function rememberInvitation({ code }: Link): void {
  attempt(() => localStorage.setItem(KEY, code.nameplate));
}

export function isUsedInvitation({ code }: Link): boolean {
  return attempt(() => localStorage.getItem(KEY)) === code.nameplate;
}

const KEY = "wicket-invitation";
