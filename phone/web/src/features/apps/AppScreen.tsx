import type { JSX } from "preact";
import { Heading } from "../../components/Heading";
import { Icon } from "../../components/Icon";
import { Text } from "../../components/Text";
import { hostProblem } from "../../text/status";
import type { FrameProps } from "./AppFrame";
import { LazyAppFrame } from "./LazyAppFrame";

interface Props extends FrameProps {
  /** What the bar says that it is, unless it is a deployed app. */
  kind?: string;
  /** Only on the owner's phone. */
  inbox?: { waiting: number; onOpen(): void };
  onBack(): void;
}

/** An app can draw anything in its frame, even a prompt. So wicket's casing is always around it, and says what it is. */
export function AppScreen({
  host,
  app,
  inbox,
  onBack,
  onGone,
  kind = host.isOwn ? "Mini app" : "Shared app",
}: Props): JSX.Element {
  const note = hostProblem(host) ? "Not connected" : app.access === "view" ? "View only" : undefined;
  return (
    <div class="casing">
      <header class="bar">
        <button type="button" class="back" onClick={onBack}>
          <Icon name="back" />
          Back
        </button>
        <div class="titles">
          <Heading>
            <Text of={app.title} />
          </Heading>
          <p>
            <Icon name="gate" />
            <span>{note ? `${kind} · ${note}` : kind}</span>
          </p>
        </div>
        {inbox && inbox.waiting > 0 && (
          <button type="button" class="waiting" onClick={inbox.onOpen}>
            {inbox.waiting} waiting
          </button>
        )}
      </header>
      <LazyAppFrame key={JSON.stringify([app.id, app.version, app.access])} host={host} app={app} onGone={onGone} />
    </div>
  );
}
