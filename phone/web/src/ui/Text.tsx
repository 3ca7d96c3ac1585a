import type { JSX } from "preact";
import { pieces, visible } from "../protocol/text";

/** Untrusted text, as text nodes only, with hidden characters as marks. It cannot reorder what is around it. */
export function Text({ of }: { of: string }): JSX.Element {
  return <bdi>{pieces(affordable(of)).map(({ text, marked }) => (marked ? <mark>{text}</mark> : text))}</bdi>;
}

/** Where an element for each mark would freeze the page, the marks become plain text. */
export function affordable(text: string): string {
  return pieces(text).length > MAX_PIECES ? visible(text) : text;
}

const MAX_PIECES = 2000;
