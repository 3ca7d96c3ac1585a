import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Waiting } from "../client/host";
import { MAX_FEEDBACK } from "../generated/protocol";
import { Gist } from "./Recent";
import { Sheet } from "./Sheet";
import { quickReplies, wording } from "./words";

/** Asks for optional feedback. It belongs to one prompt, whatever happens behind it. */
export function DenySheet({ waiting, onClose }: { waiting: Waiting; onClose(): void }): JSX.Element {
  const [feedback, setFeedback] = useState(waiting.feedback ?? "");
  const isCurrent = waiting.host.status.is === "online";
  const deny = (stop: boolean): void => {
    waiting.host.answer(waiting, {
      decision: "deny",
      feedback: feedback.trim() || null,
      choices: [],
      accepts_cut: false,
      stop,
    });
    onClose();
  };

  return (
    <Sheet title="Tell the agent why?" onClose={onClose}>
      <Gist of={waiting.prompt} />
      <fieldset class="replies" aria-label="Quick replies">
        {quickReplies(waiting.prompt.request.action).map((reply) => (
          <button
            type="button"
            class="secondary"
            aria-pressed={feedback === reply}
            onClick={() => setFeedback(feedback === reply ? "" : reply)}
          >
            {reply}
          </button>
        ))}
      </fieldset>
      <textarea
        aria-label="Feedback for the agent"
        placeholder="Optional: what should it do instead?"
        rows={2}
        // The limit is in bytes, of which a character takes up to four.
        maxLength={MAX_FEEDBACK / 4}
        value={feedback}
        onInput={(event) => setFeedback(event.currentTarget.value)}
      />
      {waiting.prompt.can_stop && (
        <button type="button" class="secondary bad" disabled={!isCurrent} onClick={() => deny(true)}>
          Deny and stop
        </button>
      )}
      <footer>
        <button type="button" class="danger" disabled={!isCurrent} onClick={() => deny(false)}>
          {isCurrent ? wording(waiting.prompt.request.action).deny : "Not connected"}
        </button>
        <button type="button" class="secondary" onClick={onClose}>
          Back
        </button>
      </footer>
    </Sheet>
  );
}
