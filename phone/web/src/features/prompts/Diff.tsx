import type { JSX } from "preact";
import { useContext, useMemo, useRef, useState } from "preact/hooks";
import { splitLines } from "../../components/Code";
import { Icon } from "../../components/Icon";
import { LayoutShift } from "../../components/layout-shift";
import { limitMarks, marked, Text } from "../../components/Text";
import { useFocus } from "../../hooks/use-focus";
import { type Line, rowsOf, wordMarker } from "./diff-rows";

/** `share` is this diff's part of its prompt, where that has several. */
export function Diff({ diff, share }: { diff: string; share?: number }): JSX.Element {
  const rows = useMemo(() => rowsOf(splitLines(limitMarks(diff, share)), share), [diff, share, wordMarker.value]);
  if (!diff) return <p class="quiet">No lines change.</p>;
  return <pre class="code diff">{rows.map((row) => (Array.isArray(row) ? <Fold lines={row} /> : line(row)))}</pre>;
}

function Fold({ lines }: { lines: Line[] }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const moved = useContext(LayoutShift);
  const opened = useRef<HTMLSpanElement>(null);
  useFocus(opened, isOpen);
  const open = (): void => {
    setOpen(true);
    moved();
  };
  return isOpen ? (
    <span ref={opened} tabIndex={-1}>
      {lines.map(line)}
    </span>
  ) : (
    <button type="button" class="plain fold" onClick={open}>
      <Icon name="unfold" />
      Show {lines.length} unchanged lines
    </button>
  );
}

function line({ text, stretches = [text.slice(1)] }: Line): JSX.Element {
  const start = /^@@ -[\d,]+ \+(\d+)(,\d+)? @@\n?$/.exec(text)?.[1];
  if (start) return <span class="line hunk">Line {Math.max(1, Number(start))}</span>;
  // A patch's hunks have no numbers, and may name the line that they follow.
  if (text.startsWith("@@")) {
    return (
      <span class="line hunk">
        ⋯<Text of={text.slice(2)} />
      </span>
    );
  }
  const kind = KINDS[text.charAt(0)];
  // Any other first character is no sign, and may be a hidden one.
  if (kind === undefined) {
    return (
      <span class="line">
        <Text of={text} />
      </span>
    );
  }
  const Changed = kind === "added" ? "ins" : "del";
  return (
    <span class={`line ${kind}`}>
      <span class="sign">{text.charAt(0)}</span>
      <bdi>{stretches.map((stretch, at) => (at % 2 ? <Changed>{marked(stretch)}</Changed> : marked(stretch)))}</bdi>
    </span>
  );
}

const KINDS: Record<string, string> = { "+": "added", "-": "removed", "\\": "remark", " ": "" };
