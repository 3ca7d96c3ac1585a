import type { JSX } from "preact";
import { affordable, Text } from "./Text";

/** Lines are numbered, so that a line that only wraps cannot be taken for two. */
export function Code({ text }: { text: string }): JSX.Element {
  const lines = splitLines(text);
  return (
    <pre class={lines.length > 1 ? "code numbered" : "code"} data-digits={String(lines.length).length}>
      {lines.map((line) => (
        <span class="line">
          <Text of={line} />
        </span>
      ))}
    </pre>
  );
}

export function Diff({ diff }: { diff: string }): JSX.Element {
  if (!diff) return <p class="quiet">No lines change.</p>;
  return (
    <pre class="code diff">
      {splitLines(diff).map((line) => {
        const start = /^@@ -\S+ \+(\d+)/.exec(line)?.[1];
        if (start) return <span class="line hunk">Line {Math.max(1, Number(start))}</span>;
        // A patch's hunks have no numbers, and may name the line that they follow.
        if (line.startsWith("@@")) {
          return (
            <span class="line hunk">
              ⋯<Text of={line.slice(2)} />
            </span>
          );
        }
        return (
          <span class={`line ${KINDS[line.charAt(0)] ?? ""}`}>
            <span class="sign">{line.charAt(0)}</span>
            <Text of={line.slice(1)} />
          </span>
        );
      })}
    </pre>
  );
}

/** Each line keeps its line feed, so that copying gives the exact text. */
function splitLines(text: string): string[] {
  return affordable(text).match(/[^\n]*\n|[^\n]+/g) ?? [];
}

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "\\": "remark" };
