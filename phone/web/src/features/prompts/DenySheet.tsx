import type { JSX } from "preact";
import type { Waiting } from "../../client/host";
import { Alert } from "../../components/Alert";
import { GuardedButton } from "../../components/GuardedButton";
import { Sheet } from "../../components/Sheet";
import { answerTooLong } from "../../text/too-long";
import { draftOf } from "./drafts";
import { Summary } from "./Summary";
import { quickReplies, wording } from "./text";

/** Asks for optional feedback. It belongs to one prompt, whatever happens behind it. */
export function DenySheet({ waiting, onClose }: { waiting: Waiting; onClose(): void }): JSX.Element {
  const draft = draftOf(waiting);
  const { feedback } = draft;
  const setFeedback = (text: string): void => {
    draft.feedback = text;
  };
  const isCurrent = waiting.host.status.is === "online";
  const tooLong = answerTooLong(feedback.trim());
  const isBlocked = !isCurrent || tooLong !== undefined;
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
    <Sheet title="Say why?" onClose={onClose}>
      <Summary of={waiting.prompt} />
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
        value={feedback}
        onInput={(event) => setFeedback(event.currentTarget.value)}
      />
      <Alert>{tooLong}</Alert>
      {waiting.prompt.can_stop && (
        <GuardedButton layout="" look="secondary bad" disabled={isBlocked} onPress={() => deny(true)}>
          Deny and stop
        </GuardedButton>
      )}
      <footer>
        <GuardedButton layout="" look="danger" disabled={isBlocked} onPress={() => deny(false)}>
          {isCurrent ? wording(waiting.prompt.request.action).deny : "Not connected"}
        </GuardedButton>
        <button type="button" class="secondary" onClick={onClose}>
          Back
        </button>
      </footer>
    </Sheet>
  );
}
