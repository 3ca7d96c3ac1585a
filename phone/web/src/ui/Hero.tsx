import type { JSX } from "preact";
import { Icon, type IconName } from "./Icon";
import type { Problem } from "./words";

interface Props extends Problem {
  icon: IconName;
  tone?: "good" | "warn";
}

/** Fills a list's place with why there is nothing in it. */
export function Hero({ icon, tone, title, advice }: Props): JSX.Element {
  return (
    <div class="hero" role="status">
      <span class={`badge ${tone ?? ""}`}>
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      <p>{advice}</p>
    </div>
  );
}
