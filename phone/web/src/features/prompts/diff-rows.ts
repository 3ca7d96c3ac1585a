/** Lays out a unified diff: which unchanged lines can be folded away. */

import { signal } from "@preact/signals";
import { visible } from "../../protocol/text";

export interface Line {
  /** With its sign and its line feed. */
  text: string;
  /** The text after the sign, in stretches that are by turns kept and changed. */
  stretches?: string[];
}

/** A line, or the unchanged lines of a fold. */
export type Row = Line | Line[];

/** Gives lines their stretches. It is set once its code has loaded. Marks take no room, so they move nothing then. */
export const wordMarker = signal<(lines: Line[], share: number) => void>();

/** `share` is this diff's part of the work that one prompt may cause. */
export function rowsOf(texts: string[], share = 1): Row[] {
  const lines = texts.map((text) => ({ text }));
  wordMarker.value?.(lines, share);
  return fold(lines);
}

function fold(lines: Line[]): Row[] {
  // A line may come with its marks already written out.
  const isQuiet = lines.map(({ text }) => text.startsWith(" ") && !visible(text).includes("⟨U+"));
  const isEdge = (at: number): boolean => isQuiet[at] === false && !lines[at]?.text.startsWith("@@");
  const rows: Row[] = [];
  let run: Line[] = [];
  const endRun = (): void => {
    rows.push(...(run.length >= MIN_FOLD ? [run] : run));
    run = [];
  };
  lines.forEach((line, at) => {
    if (isQuiet[at] && !isEdge(at - 1) && !isEdge(at + 1)) run.push(line);
    else {
      endRun();
      rows.push(line);
    }
  });
  endRun();
  return rows;
}

/** Fewer lines take no more room than the button that would stand for them. */
const MIN_FOLD = 4;
