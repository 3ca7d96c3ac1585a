import type { ComponentChildren, JSX } from "preact";
import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Waiting } from "../../client/host";
import { LayoutShift } from "../../components/layout-shift";
import { watchNear } from "../../hooks/watch-near";

/** A prompt to bring into sight, as soon as it is there. */
export interface ScrollTarget {
  prompt: string;
  onFound(): void;
}

interface Props {
  inbox: Waiting[];
  /** Whether the inbox was left scrolled. The cards that it had then are drawn at once, so that it can scroll back. */
  isScrolled: boolean;
  scrollTarget?: ScrollTarget;
  card(waiting: Waiting): ComponentChildren;
}

/**
 * Draws only the cards near the screen, so the others cost no elements, timers or observers. The list grows at its top
 * and a card that is put away leaves its exact height, so no height is guessed and nothing in sight moves.
 */
export function PromptList({ inbox, isScrolled, scrollTarget, card }: Props): JSX.Element {
  const [reached, setReached] = useState(isScrolled ? lastReached : ALWAYS_DRAWN);
  useEffect(() => {
    lastReached = reached;
  }, [reached]);
  const found = scrollTarget ? inbox.findIndex(({ prompt }) => prompt.id === scrollTarget.prompt) : -1;
  if (found >= reached) setReached(found + 1);
  const top = useRef<HTMLParagraphElement>(null);
  const rest = inbox.length - reached;
  // The observer reports only changes. Restarting it after each step draws more cards while the top is still near.
  useEffect(() => watchNear(top.current, (isNear) => isNear && setReached(reached + STEP)), [reached, rest > 0]);
  // Preact skips a node that it has seen, so a step draws only its own card.
  const slots = useMemo(
    () =>
      inbox.map((waiting, index) => (
        <Slot
          key={waiting.arrival}
          stays={index < ALWAYS_DRAWN}
          scrollTarget={index === found ? scrollTarget : undefined}
        >
          {card(waiting)}
        </Slot>
      )),
    [inbox, scrollTarget, card],
  );
  return (
    <>
      {slots.slice(0, reached)}
      {rest > 0 && (
        <p class="quiet rest" ref={top}>
          {rest} more
        </p>
      )}
    </>
  );
}

interface SlotProps {
  stays: boolean;
  scrollTarget?: ScrollTarget;
  children: ComponentChildren;
}

function Slot({ stays, scrollTarget, children }: SlotProps): JSX.Element {
  const slot = useRef<HTMLDivElement>(null);
  const [keptHeight, setKeptHeight] = useState<number>();
  // Removing an edited card would take the focus and the keyboard away.
  const [wasEdited, setEdited] = useState(false);
  const moved = useContext(LayoutShift);
  const isPinned = stays || wasEdited;
  useEffect(() => {
    if (isPinned) return setKeptHeight(undefined);
    return watchNear(slot.current, (isNear, height) => setKeptHeight(isNear ? undefined : height));
  }, [isPinned]);

  useEffect(() => {
    if (!scrollTarget) return;
    slot.current?.scrollIntoView({ block: "nearest" });
    moved();
    scrollTarget.onFound();
  }, [scrollTarget]);

  const before = useRef(keptHeight);
  useLayoutEffect(() => {
    // The phone may have been turned while the card was away.
    const isBack = before.current !== undefined && keptHeight === undefined;
    if (isBack && Math.abs((slot.current?.offsetHeight ?? 0) - (before.current ?? 0)) > 1) moved();
    before.current = keptHeight;
  }, [keptHeight]);

  return (
    <div
      class={stays ? "slot" : "slot far"}
      ref={slot}
      style={{ height: keptHeight ? `${keptHeight}px` : "" }}
      onInput={() => setEdited(true)}
    >
      {keptHeight === undefined && children}
    </div>
  );
}

/** This many cards are always drawn, so that search and screen readers find all of an ordinary inbox. */
const ALWAYS_DRAWN = 8;
/** Few enough to draw within a frame. */
const STEP = 1;
let lastReached = ALWAYS_DRAWN;
