import type { ComponentChildren, JSX } from "preact";
import { Heading } from "../../components/Heading";
import { Icon } from "../../components/Icon";
import { navigate } from "../../router";

interface Props {
  title: ComponentChildren;
  subtitle: ComponentChildren;
  /** How many prompts wait that this screen does not show. */
  elsewhere: number;
  onBack(): void;
  children?: ComponentChildren;
}

/** The top of a run's screens. */
export function RunBar({ title, subtitle, elsewhere, onBack, children }: Props): JSX.Element {
  return (
    <>
      <header class="bar run-bar">
        <button type="button" class="plain" aria-label="Back" onClick={onBack}>
          <Icon name="back" />
        </button>
        <div class="titles">
          <Heading>{title}</Heading>
          <p>{subtitle}</p>
        </div>
        {children && <nav>{children}</nav>}
      </header>
      {elsewhere > 0 && (
        <button type="button" class="elsewhere" onClick={() => navigate("inbox")}>
          {elsewhere} waiting in the inbox
          <Icon name="next" />
        </button>
      )}
    </>
  );
}
