/** Characters that hide, move or disguise text, and the marks that are shown instead. */

import { HIDDEN } from "../generated/protocol";

export interface Piece {
  text: string;
  /** Whether the text is marks that stand for hidden characters. */
  marked: boolean;
}

/** Splits text into what is shown as it is, and marks such as ⟨U+202E⟩. Line feeds and tabs stay. */
export function pieces(text: string): Piece[] {
  return text
    .split(HIDDEN_RUN)
    .map((part, index) =>
      index % 2 ? { text: [...part].map(mark).join(""), marked: true } : { text: part, marked: false },
    )
    .filter((piece) => piece.text);
}

export function visible(text: string): string {
  return pieces(text)
    .map((piece) => piece.text)
    .join("");
}

function mark(character: string): string {
  return `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`;
}

const RANGES = HIDDEN.map(([first, last]) => `\\u{${first.toString(16)}}-\\u{${last.toString(16)}}`);
const HIDDEN_RUN = new RegExp(`([${RANGES.join("")}]+)`, "u");
