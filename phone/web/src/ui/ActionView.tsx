import type { JSX } from "preact";
import type { Action } from "../generated/protocol";
import { Code, Diff } from "./Code";
import { Text } from "./Text";

/** The real action, in full. */
export function ActionView({ action }: { action: Exclude<Action, { kind: "questions" }> }): JSX.Element {
  switch (action.kind) {
    case "command":
      return <Code text={action.command} />;
    case "edit":
      return (
        <>
          <p class="subject">
            <Text of={action.path} />
          </p>
          <Diff diff={action.diff} />
        </>
      );
    case "tool":
      return (
        <>
          <p class="subject">
            <Text of={action.name} />
          </p>
          <Code text={action.input} />
        </>
      );
    case "confirm":
      return (
        <p class="prose question">
          <Text of={action.question} />
        </p>
      );
    case "plan":
      return action.plan ? (
        <p class="prose plan">
          <Text of={action.plan} />
        </p>
      ) : (
        <p class="quiet">The agent sent no text with its plan.</p>
      );
    case "unknown":
      return <p class="quiet">This app is too old to show this prompt. Reload the page, or answer at the desk.</p>;
  }
}
