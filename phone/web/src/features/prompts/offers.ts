/** Which kinds of Allow always a prompt offers. */

import type { Prompt } from "../../generated/protocol";

export function offersRules(prompt: Prompt): boolean {
  return Boolean((prompt.offers ?? prompt.always)?.length);
}

/** A host that sends no offers would add the rules for good. */
export function offersRunRules(prompt: Prompt): boolean {
  return Boolean(prompt.offers && prompt.context?.run);
}
