import type { ComponentChildren, JSX } from "preact";
import { useRef } from "preact/hooks";
import { screenScroll, useScrollMemory } from "../hooks/use-scroll-memory";
import { returnTo } from "../router";
import { Heading } from "./Heading";
import { Icon, type IconName } from "./Icon";

interface Props {
  icon: IconName;
  title: string;
  /** Goes above the way back. */
  action?: ComponentChildren;
  /** Goes beside the title. */
  tab?: ComponentChildren;
  children: ComponentChildren;
}

/** A screen of panels. The way back stays under the thumb, however long the list is. */
export function ListPage({ icon, title, action, tab, children }: Props): JSX.Element {
  const main = useRef<HTMLElement>(null);
  useScrollMemory(main, screenScroll(title));
  return (
    <div class="screen">
      <header class="bar">
        <Heading class="brand">
          <Icon name={icon} />
          {title}
        </Heading>
        {tab && <nav>{tab}</nav>}
      </header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: Safari scrolls by keyboard only what has the focus. */}
      <main class="page" ref={main} tabIndex={0}>
        <div class="stack grow">{children}</div>
        {action}
      </main>
      <footer class="dock">
        <button type="button" class="primary" onClick={() => returnTo("inbox")}>
          Back to inbox
        </button>
      </footer>
    </div>
  );
}
