import type { ComponentChildren, JSX } from "preact";
import { Icon, type IconName } from "./Icon";

interface Props {
  icon: IconName;
  tone?: "good" | "warn";
  title: string;
  lead: ComponentChildren;
  /** Goes at the bottom, within a thumb's reach. */
  children?: ComponentChildren;
}

/** A screen that says one thing. */
export function Page({ icon, tone, title, lead, children }: Props): JSX.Element {
  return (
    <main class="screen page">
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
