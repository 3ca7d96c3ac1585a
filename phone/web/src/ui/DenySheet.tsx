import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Waiting } from "../client/host";
import { MAX_FEEDBACK } from "../generated/protocol";
import { Gist } from "./Recent";
import { wording } from "./words";

/** Asks for optional feedback. It belongs to one prompt, whatever happens behind it. */
export function DenySheet({ waiting, onClose }: { waiting: Waiting; onClose(): void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const title = useRef<HTMLHeadingElement>(null);
  const [feedback, setFeedback] = useState("");
  useLayoutEffect(() => {
    dialog.current?.showModal();
    // Not the text box: a keyboard would cover the button for those who have nothing to add.
    title.current?.focus();
  }, []);
  const isCurrent = waiting.host.status.is === "online";
  const deny = (): void => {
    waiting.host.answer(waiting, {
      decision: "deny",
      feedback: feedback.trim() || null,
      choices: [],
      accepts_cut: false,
    });
    onClose();
  };

  return (
    <dialog class="sheet" ref={dialog} aria-labelledby="sheet-title" onClose={onClose}>
      <h2 id="sheet-title" ref={title} tabIndex={-1}>
        Tell the agent why?
      </h2>
      <Gist of={waiting.prompt} />
      <textarea
        aria-label="Feedback for the agent"
        placeholder="Optional: what should it do instead?"
        rows={3}
        // The limit is in bytes, of which a character takes up to four.
        maxLength={MAX_FEEDBACK / 4}
        value={feedback}
        onInput={(event) => setFeedback(event.currentTarget.value)}
      />
      <footer>
        <button type="button" class="danger" disabled={!isCurrent} onClick={deny}>
          {isCurrent ? wording(waiting.prompt.request.action).deny : "Not connected"}
        </button>
        <button type="button" class="secondary" onClick={onClose}>
          Back
        </button>
      </footer>
    </dialog>
  );
}
