import type { JSX } from "preact";
import type { Waiting } from "../../client/host";
import { Code } from "../../components/Code";
import { Scroller } from "../../components/Scroller";
import { Sheet } from "../../components/Sheet";
import { Fleet } from "../../components/Where";
import type { Answer } from "../../generated/protocol";
import { AllowButton } from "./AllowButton";
import { Flags } from "./Flags";
import { Summary } from "./Summary";

interface Props {
  waiting: Waiting;
  /** The answer that Allow would have given. */
  allow: Answer;
  /** Changes whenever the prompt may have moved. */
  layout: string;
  onClose(): void;
}

/** Shows the rules before they are added. It belongs to one prompt, whatever happens behind it. */
export function AlwaysSheet({ waiting, allow, layout, onClose }: Props): JSX.Element {
  const { host, prompt } = waiting;
  const rules = prompt.always ?? [];
  const isCurrent = host.status.is === "online";
  const send = (): void => {
    host.answer(waiting, { ...allow, always: true });
    onClose();
  };

  return (
    <Sheet title="Allow this, and stop asking?" onClose={onClose}>
      <Summary of={prompt} />
      <Scroller>
        <p>
          Adds {rules.length === 1 ? "this rule" : `these ${rules.length} rules`} for every agent in{" "}
          <Fleet name={prompt.fleet} host={host} />
        </p>
        {rules.map((rule) => (
          <Code text={rule} />
        ))}
        <p class="quiet">Deny rules still win. To undo it, open History, then Rules.</p>
      </Scroller>
      <Flags of={prompt.flags.filter((flag) => flag !== "hidden_characters")} />
      {!isCurrent && (
        <p class="alert" role="status">
          Not connected. You can answer once it is back.
        </p>
      )}
      <footer>
        <button type="button" class="secondary" onClick={onClose}>
          Back
        </button>
        <AllowButton waiting={waiting} layout={layout} verb="Allow always" disabled={!isCurrent} onPress={send} />
      </footer>
    </Sheet>
  );
}
