import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

interface Props {
  /** Changes whenever the button may have moved. */
  layout: string;
  look: "primary" | "secondary" | "plain";
  disabled?: boolean;
  onPress(): void;
  children: ComponentChildren;
}

/** Takes only a press that began after it had been in its place for a moment, and so was meant for it. */
export function GuardedButton({ layout, look, disabled, onPress, children }: Props): JSX.Element {
  // A new object for each spell, so that a layout that comes back does not count as settled.
  const spell = useRef({ layout });
  if (spell.current.layout !== layout) spell.current = { layout };
  const now = spell.current;
  const [settled, setSettled] = useState<object>();
  const pressedIn = useRef<object | undefined>(undefined);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(now), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [now]);
  const isArmed = settled === now && !disabled;

  return (
    <button
      type="button"
      class={look}
      disabled={disabled}
      aria-disabled={!isArmed}
      onPointerDown={() => {
        pressedIn.current = isArmed ? now : undefined;
      }}
      onClick={(event) => {
        const byKeyboard = event.detail === 0;
        if (isArmed && (byKeyboard || pressedIn.current === now)) onPress();
      }}
    >
      {children}
    </button>
  );
}

/** Longer than it takes to notice a change and hold a thumb back. */
const SETTLE_MS = 600;
