import type { ComponentChild, JSX } from "preact";
import { pieces, visible } from "../protocol/text";

/** Untrusted text, as text nodes only, with hidden characters as marks. It cannot reorder what is around it. */
export function Text({ of }: { of: string }): JSX.Element {
  return <bdi>{marked(affordable(of))}</bdi>;
}

/** For a stretch of a longer text, which the caller isolates and has made affordable as a whole. */
export function marked(text: string): ComponentChild[] {
  return pieces(text).map((piece) => (piece.marked ? <mark>{piece.text}</mark> : piece.text));
}

/** Where an element for each mark would freeze the page, the marks become plain text. */
export function affordable(text: string, share = 1): string {
  return pieces(text).length > MAX_PIECES * share ? visible(text) : text;
}

const MAX_PIECES = 2000;
