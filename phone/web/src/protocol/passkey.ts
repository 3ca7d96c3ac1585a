/** What takes a passkey, and what one signs. The host decides; this only knows when to ask the person. */

import { type Answer, LABEL, type Prompt, type Requirement } from "../generated/protocol";
import { type Bytes, concat, digest, fromBase64Url, utf8 } from "./bytes";

export function takesPasskey(requirement: Requirement, prompt: Prompt, answer: Answer): boolean {
  if (requirement === "never") return false;
  if (answer.feedback !== null || answer.choices.length > 0) return true;
  const isFlagged = answer.always === true || prompt.flags.length > 0 || prompt.request.cut > 0;
  return answer.decision === "allow" && (isFlagged || requirement === "all");
}

/** An answer names its prompt, so its nonce is empty. */
export function challenge(host: string, device: Uint8Array, nonce: string, request: string): Bytes {
  return concat(digest(LABEL.passkey, fromBase64Url(host), device, fromBase64Url(nonce), utf8(request)));
}
