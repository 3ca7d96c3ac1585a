import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./Icon";

interface Props {
  icon: IconName;
  tone?: "good" | "warn";
  title: string;
  /** Sets larger type. */
  forGuest?: boolean;
  lead: ComponentChildren;
  /** Goes at the bottom, within a thumb's reach. */
  children?: ComponentChildren;
}

/** A screen that says one thing. */
export function Page({ icon, tone, title, forGuest, lead, children }: Props): JSX.Element {
  return (
    <main class={forGuest ? "screen page roomy" : "screen page"}>
      <div class="hero">
        <span class={`badge ${tone ?? "brand"}`}>
          <Icon name={icon} />
        </span>
        <h1>{title}</h1>
        <p>{lead}</p>
      </div>
      {children}
    </main>
  );
}
