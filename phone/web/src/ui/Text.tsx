import type { JSX } from "preact";
import { pieces } from "../protocol/text";

/** Untrusted text, as text nodes only, with hidden characters as marks. It cannot reorder what is around it. */
export function Text({ of }: { of: string }): JSX.Element {
  return <bdi>{pieces(of).map(({ text, marked }) => (marked ? <mark>{text}</mark> : text))}</bdi>;
}
