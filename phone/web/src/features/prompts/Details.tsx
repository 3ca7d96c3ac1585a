import type { JSX } from "preact";
import { splitLines } from "../../components/Code";
import { limitMarks, Text } from "../../components/Text";
import type { Detail } from "../../generated/protocol";

/** Whatever else changes what an action does. A value of several lines stands under its label, its indented ones as code. */
export function Details({ of }: { of: Detail[] }): JSX.Element | null {
  if (of.length === 0) return null;
  return (
    <dl class="details">
      {of.map(({ label, text }) => (
        <div>
          <dt>
            <Text of={label} />
          </dt>
          <dd class={text.includes("\n") ? "lines" : undefined}>
            {splitLines(limitMarks(text)).map((line) => (
              <span class={line.startsWith("  ") ? "literal" : undefined}>
                <Text of={line} />
              </span>
            ))}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Whether it tells what the action would cause, and so is read after the action. The others change its meaning. */
export function isConsequence({ label }: Detail): boolean {
  return label === "Would push";
}
