import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Conversation } from "../../client/runs/conversation";
import { type Slot, Starts, startedRun } from "../../client/runs/starts";
import { Alert } from "../../components/Alert";
import type { RunInfo } from "../../generated/protocol";
import { navigate } from "../../router";
import { names } from "../../text/status";
import { answerTooLong } from "../../text/too-long";
import { lacksStart, problemOf } from "./text";

interface Props {
  conversation: Conversation;
  /** A run in wicket's sandbox. */
  run: RunInfo;
  /** The message box, for as long as the agent has not exited. */
  children: ComponentChildren;
}

/** Takes the message box's place once the agent has exited, and resumes the run with a message. */
export function ResumeBox({ conversation, run, children }: Props): JSX.Element {
  const { host, outbox, maySend } = conversation;
  const [starts, slot]: [Starts, Slot] = [Starts.of(host), `resume ${run.id}`];
  const resumed = startedRun(starts.stateOf(slot));
  useLayoutEffect(() => {
    if (!resumed) return;
    outbox.text = "";
    starts.forget(slot);
    // An agent may give a resumed conversation a new id.
    if (resumed !== run.id) navigate("run", { host: host.id, id: resumed });
  }, [resumed]);
  if (run.steering?.arrives !== "never") return <>{children}</>;
  if (!maySend || !host.may("start", run.fleet)) {
    return <p class="composer quiet">The agent has exited. {lacksStart(host, "resume runs")}</p>;
  }

  const isBusy = starts.isBusy(slot);
  const project = starts.listed?.projects.find(({ name, fleet }) => name === run.project && fleet === run.fleet);
  const isListed = starts.listed?.projects.some(({ resumable }) => resumable.some(({ id }) => id === run.id));
  const isOpen = project?.agents.some(({ name }) => name === run.agent);
  if (starts.isCurrent && !isOpen && !isListed && !isBusy) {
    return (
      <p class="composer quiet">
        The agent has exited. To resume it here, run “wicket project open” in its project on {names([host])}.
      </p>
    );
  }

  const task = outbox.text.trim();
  const tooLong = answerTooLong(task);
  const isReady = starts.isCurrent && task !== "" && !tooLong && !isBusy;
  const resume = (): void => void (isReady && starts.start(slot, { kind: "resume", run: run.id }, task));
  return (
    <section class="composer resume" aria-label="Message box">
      <Alert>{tooLong ?? problemOf(starts, slot)}</Alert>
      <div class="write">
        <textarea
          aria-label="Message"
          placeholder="Message"
          rows={2}
          readOnly={isBusy}
          value={outbox.text}
          onInput={({ currentTarget }) => {
            outbox.text = currentTarget.value;
          }}
        />
        <button type="button" class="primary" disabled={!isReady} onClick={resume}>
          {isBusy ? "Resuming…" : "Resume"}
        </button>
      </div>
      <p class="notes">
        {host.status.is === "online"
          ? "The agent has exited. A message starts it again."
          : "You can resume once connected."}
      </p>
    </section>
  );
}
