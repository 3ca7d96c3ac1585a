import type { JSX } from "preact";

/** The lines that a change adds and removes. */
export function Counts({ added, removed }: { added: number; removed: number }): JSX.Element {
  return (
    <span class="counts">
      <span>+{added}</span> <span>−{removed}</span>
    </span>
  );
}
