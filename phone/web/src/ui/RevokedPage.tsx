import type { JSX } from "preact";
import { Page } from "./Page";
import { Text } from "./Text";

interface Props {
  by?: string;
  byItself?: boolean;
  onPair(): void;
}

export function RevokedPage({ by, byItself, onPair }: Props): JSX.Element {
  const lead = byItself ? (
    "Its key and its prompts were removed. Your computers no longer let it in."
  ) : (
    <>
      {by ? <Text of={by} /> : "The computer"} no longer lets it in. Its key and its prompts were removed from this
      phone.
    </>
  );
  return (
    <Page icon="lock" tone="warn" title={byItself ? "This phone is signed out" : "This phone was revoked"} lead={lead}>
      <div class="stack">
        <p class="quiet centred">To come back, run “wicket pair” on your computer for a new code.</p>
        <button type="button" class="secondary" onClick={onPair}>
          Pair again
        </button>
      </div>
    </Page>
  );
}
