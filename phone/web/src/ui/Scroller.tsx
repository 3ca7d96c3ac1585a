import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Icon } from "./Icon";

/** Scrolls what is too long, and says so: the end of a command is where a surprise would hide. */
export function Scroller({ children }: { children: ComponentChildren }): JSX.Element {
  const area = useRef<HTMLDivElement>(null);
  const end = useRef<HTMLDivElement>(null);
  const [hasMore, setHasMore] = useState(false);
  useLayoutEffect(() => {
    const observer = new IntersectionObserver((entries) => setHasMore(!entries.at(-1)?.isIntersecting), {
      root: area.current,
    });
    if (end.current) observer.observe(end.current);
    return () => observer.disconnect();
  }, []);

  return (
    <div class="scroller">
      <div class="scrolled" ref={area}>
        {children}
        <div class="end" ref={end} />
      </div>
      {hasMore && (
        <span class="more">
          <Icon name="down" />
          Scroll to read it all
        </span>
      )}
    </div>
  );
}
