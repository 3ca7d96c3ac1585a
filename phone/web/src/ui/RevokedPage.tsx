import type { JSX } from "preact";
import { Page } from "./Page";
import { Text } from "./Text";

export function RevokedPage({ by, onPair }: { by?: string; onPair(): void }): JSX.Element {
  const lead = (
    <>
      {by ? <Text of={by} /> : "The computer"} no longer lets it in. Its key and its prompts were removed from this
      phone.
    </>
  );
  return (
    <Page icon="lock" tone="warn" title="This phone was revoked" lead={lead}>
      <div class="stack">
        <button type="button" class="secondary" onClick={onPair}>
          Pair again
        </button>
      </div>
    </Page>
  );
}
