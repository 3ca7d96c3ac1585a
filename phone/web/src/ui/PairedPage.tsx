import type { JSX } from "preact";
import type { Paired } from "../client/pair";
import { Page } from "./Page";
import { Text } from "./Text";

export function PairedPage({ paired, onDone }: { paired: Paired; onDone(): void }): JSX.Element {
  const lead = (
    <>
      This phone now gets prompts from{" "}
      <strong>
        <Text
          of={paired.hosts
            .map((host) => host.card.name)
            .sort()
            .join(", ")}
        />
      </strong>{" "}
      for <Text of={paired.fleets.join(", ")} />.
    </>
  );
  return (
    <Page icon="check" tone="good" title="Paired" lead={lead}>
      <div class="stack">
        <section class="panel centred">
          <p class="quiet">Your computer should show the same words</p>
          <p class="check-words">{paired.checkWords}</p>
          <p class="quiet">If it doesn’t, revoke the device that it names.</p>
        </section>
        <button type="button" class="primary" onClick={onDone}>
          Open inbox
        </button>
      </div>
    </Page>
  );
}
