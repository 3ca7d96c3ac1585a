import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Notifications } from "../../client/notifications";
import { Heading } from "../../components/Heading";
import { Icon } from "../../components/Icon";
import { Text } from "../../components/Text";
import { fragment } from "../../router";
import { hostProblem } from "../../text/host-problem";
import type { FrameControls, FrameProps } from "./AppFrame";
import { AppMenu } from "./AppMenu";
import { LazyAppFrame } from "./LazyAppFrame";
import { Visit } from "./visit";

interface Props extends Omit<FrameProps, "visit" | "controls"> {
  /** What the bar says that it is, unless it is a deployed app. */
  kind?: string;
  /** Only for a deployed app. */
  notifications?: Notifications;
  /** Only on the owner's phone. */
  inbox?: { waiting: number; onOpen(): void };
  /** Replaces the address with that of the screen to return to, where the history does not lead there. */
  onBack(): void;
}

/** An app can draw anything in its frame, even a prompt. So wicket's casing is always around it, and says what it is. */
export function AppScreen({
  host,
  app,
  inbox,
  notifications,
  onBack,
  onGone,
  kind = host.isOwn ? "Mini app" : "Shared app",
}: Props): JSX.Element {
  const note = hostProblem(host) ? "Not connected" : app.access === "view" ? "View only" : undefined;
  const visit = useVisit(onBack);
  const controls = useRef<FrameControls>(null);
  const goBack = (): void => (controls.current ? controls.current.back() : visit?.close());
  return (
    <div class="casing">
      <header class="bar">
        <button type="button" class="back" onClick={goBack}>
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
        <AppMenu
          {...{ host, app, notifications }}
          onReload={() => controls.current?.reload()}
          onClose={() => visit?.close()}
        />
      </header>
      {visit && (
        <LazyAppFrame
          key={JSON.stringify([visit.id, app.id, app.version, app.access])}
          {...{ host, app, visit, controls, onGone }}
        />
      )}
    </div>
  );
}

/** Nothing until the visit to the current address has begun. */
function useVisit(showList: () => void): Visit | undefined {
  const address = fragment.value;
  const [begun, setBegun] = useState<{ address: string; visit: Visit }>();
  useLayoutEffect(() => {
    const visit = new Visit(showList);
    setBegun({ address, visit });
    return () => visit.end();
  }, [address]);
  return begun?.address === address ? begun.visit : undefined;
}
