import type { RefObject } from "preact";
import { useRef } from "preact/hooks";
import { useInView } from "./use-in-view";

interface Sight {
  card: RefObject<HTMLElement | null>;
  header: RefObject<HTMLElement | null>;
  isInSight: boolean;
  show(): void;
}

/**
 * A card that has scrolled up to its buttons must not be allowed unread. One that large text or a keyboard has made
 * taller than the screen cannot show both ends, so its top need only have been seen.
 */
export function useSight(): Sight {
  const [card, header] = [useRef<HTMLElement>(null), useRef<HTMLElement>(null)];
  const showsTop = useInView(header);
  const wasSeen = useRef(false);
  wasSeen.current ||= showsTop === true;
  const isTall = (): boolean => (card.current?.offsetHeight ?? 0) > (card.current?.closest("main")?.clientHeight ?? 0);
  return {
    card,
    header,
    isInSight: showsTop !== false || (wasSeen.current && isTall()),
    show: () => card.current?.scrollIntoView({ block: isTall() ? "start" : "nearest" }),
  };
}
