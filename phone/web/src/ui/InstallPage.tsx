import type { JSX } from "preact";
import { Icon } from "./Icon";
import { Page } from "./Page";
import { isSafariTab } from "./platform";

/** Comes before the code, because an installed app on iOS has nothing of what was paired in Safari. */
export function InstallPage({ needsLink, onCode }: { needsLink: boolean; onCode(): void }): JSX.Element {
  const isApple = isSafariTab() || /iPhone|iPad/.test(navigator.userAgent);
  return (
    <Page forGuest icon="gate" title="Add wicket to your Home Screen" lead="Your apps will be one tap away.">
      <div class="stack">
        <ol class="panel steps">
          {isApple ? (
            <li>
              In Safari, tap <Icon name="share" /> <strong>Share</strong>. It may be under <strong>···</strong>
            </li>
          ) : (
            <li>
              Tap the browser’s <Icon name="menu" /> <strong>menu</strong>.
            </li>
          )}
          <li>
            Choose <strong>Add to Home Screen</strong>
            {isApple ? "." : ", or Install."}
          </li>
          <li>
            Open <strong>wicket</strong> from your Home Screen, and {needsLink ? "paste your link" : "type your code"}{" "}
            there.
          </li>
        </ol>
        <button type="button" class="secondary" onClick={onCode}>
          {needsLink ? "Paste the link here" : "Type the code here"}
        </button>
      </div>
    </Page>
  );
}
