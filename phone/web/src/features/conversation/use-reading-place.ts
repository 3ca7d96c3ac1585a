import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface ReadingPlace {
  /** The box that scrolls. Its one child is `content`. */
  area: RefObject<HTMLElement | null>;
  content: RefObject<HTMLDivElement | null>;
  /** Whether the end is well out of sight. */
  isFarUp: boolean;
  toEnd(): void;
}

/**
 * Keeps what is being read still while the conversation changes. The box scrolls from its end, so it follows the end by
 * itself while the reader is there, and earlier pages move nothing. Only a change below the reader is made up for here,
 * which spares iOS the writes to `scrollTop` that would end a flick.
 *
 * `onEndMoved` is called when the end, where the prompts are, moves on the screen other than by the reader's scrolling.
 */
export function useReadingPlace(onEndMoved?: () => void): ReadingPlace {
  const [area, content] = [useRef<HTMLElement>(null), useRef<HTMLDivElement>(null)];
  const [isFarUp, setFarUp] = useState(false);
  const endMoved = useRef(onEndMoved);
  endMoved.current = onEndMoved;
  const release = useRef<() => void>(undefined);

  useLayoutEffect(() => {
    const [box, list] = [area.current, content.current];
    if (!box || !list) return undefined;
    let anchor: { element: Element; depth: number; scrollTop: number } | undefined;
    /** A row that was just tapped stays put even at the end, so that its fold opens downwards. */
    let tapped: Element | undefined;
    let bottom = box.getBoundingClientRect().bottom;
    const depthOf = (element: Element) => list.getBoundingClientRect().bottom - element.getBoundingClientRect().top;

    const keep = (): void => {
      const shift = anchor?.element.isConnected ? depthOf(anchor.element) - anchor.depth : 0;
      if (anchor && Math.abs(shift) >= 1) {
        // Content that has shrunk may have had the browser move the box already.
        const isAtTop = box.scrollHeight + box.scrollTop - box.clientHeight < 1;
        box.scrollTop = (isAtTop && shift < 0 ? anchor.scrollTop : box.scrollTop) - shift;
        endMoved.current?.();
      }
      const frame = box.getBoundingClientRect();
      if (frame.bottom !== bottom) endMoved.current?.();
      bottom = frame.bottom;
      const element = tapped ?? (box.scrollTop < -AT_END ? firstBelow(list, frame.top) : undefined);
      anchor = element && { element, depth: depthOf(element), scrollTop: box.scrollTop };
      setFarUp(box.scrollTop < -FAR_UP);
    };
    const hold = ({ target }: Event): void => {
      tapped = (target instanceof Element && target.closest(".entry")) || undefined;
      keep();
      requestAnimationFrame(() =>
        requestAnimationFrame(() => {
          tapped = undefined;
          keep();
        }),
      );
    };

    release.current = () => {
      anchor = undefined;
    };

    const observer = new ResizeObserver(keep);
    for (const element of [box, list]) observer.observe(element);
    box.addEventListener("scroll", keep, { passive: true });
    box.addEventListener("click", hold, { capture: true });
    return () => observer.disconnect();
  }, []);

  const toEnd = (): void => {
    // A message that is sent grows the list in the same frame. Keeping the old place would then leave the end again.
    release.current?.();
    area.current?.scrollTo(0, 0);
    endMoved.current?.();
  };
  return { area, content, isFarUp, toEnd };
}

/** The first row, or else the first block such as a group that is put away, that reaches below this line. */
function firstBelow(list: Element, line: number): Element | undefined {
  const block = firstChildBelow(list, line);
  return (block?.matches(".group") && firstChildBelow(block, line)) || block;
}

function firstChildBelow({ children }: Element, line: number): Element | undefined {
  let [low, high] = [0, children.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((children[middle]?.getBoundingClientRect().bottom ?? 0) > line) high = middle;
    else low = middle + 1;
  }
  // What stands at the very top makes way when an earlier page comes, so it is no anchor.
  const found = children[low];
  return found?.matches(".earlier") ? children[low + 1] : found;
}

/** In pixels. A reader who is within about two lines of the end is still following it. */
const AT_END = 48;
/** Far enough that the button which leads back covers no prompt's buttons. */
const FAR_UP = 240;
