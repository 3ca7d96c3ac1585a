import type { Waiting } from "../client/host";

/** Whether allowing this prompt, once or always, takes a deliberate gesture and not a tap. */
export function needsHold(waiting: Waiting): boolean {
  return waiting.prompt.flags.length > 0;
}
