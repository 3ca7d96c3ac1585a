import type { JSX, RefObject } from "preact";
import { useEffect, useImperativeHandle, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Contact } from "../../apps/contact";
import { type FrameState, type OpenFrame, openApp } from "../../apps/frame";
import type { Tile } from "../../client/phone";
import { Hero } from "../../components/Hero";
import { entry } from "../../router";
import { ConnectionNotice } from "./ConnectionNotice";
import { ContactOffer } from "./ContactOffer";
import { appProblem } from "./failures";
import type { Visit } from "./visit";

export interface FrameProps extends Tile {
  visit: Visit;
  controls: RefObject<FrameControls | null>;
  /** Called when the host will not open the app. */
  onGone?(): void;
}

/** What the bar can do to the frame. */
export interface FrameControls {
  back(): void;
  reload(): void;
}

/** One deployment of an app, or why it did not open. Its `key` must change with the deployment. */
export function AppFrame({ host, app, visit, controls, onGone }: FrameProps): JSX.Element {
  const container = useRef<HTMLDivElement>(null);
  const frame = useRef<OpenFrame>(undefined);
  const [state, setState] = useState<FrameState>({ is: "opening" });
  const [offer, setOffer] = useState<{ contact?: Contact }>();
  const [attempt, setAttempt] = useState(0);
  const retry = (): void => setAttempt((last) => last + 1);
  useLayoutEffect(() => {
    if (!container.current) return;
    const opened = openApp(container.current, () => host.known, app, {
      visit: visit.id,
      isOnline: host.status.is === "online" && attempt === 0,
      onFrame: () => visit.onFrame(),
      onNavigation: () => visit.onNavigation(),
      onState: setState,
      onBackDeclined: () => history.back(),
      // The first offer stays, so that an app cannot change the number under a finger.
      onContact: (contact) => setOffer((shown) => shown ?? { contact }),
    });
    frame.current = opened;
    return () => opened.close();
  }, [host, attempt]);
  const isOpen = state.is === "open";
  useImperativeHandle(controls, () => ({
    back() {
      // Without a running app, the entries behind this one may be those of a frame that is gone.
      if (!isOpen) visit.close();
      else if (offer) setOffer(undefined);
      // A sandboxed frame may not step over an entry of wicket's.
      else if (entry().isSheet) history.back();
      else frame.current?.tell("back");
    },
    reload: () => (isOpen ? frame.current?.tell("reload") : retry()),
  }));

  const why = state.is === "failed" ? state.why : undefined;
  const isOnline = host.status.is === "online";
  useEffect(() => {
    if (isOnline && why === "unreachable") retry();
    else if (isOnline) frame.current?.tell("online");
  }, [isOnline]);
  useEffect(() => {
    if (!isOnline || why !== "unreachable") return;
    // Either the status is out of date, which a ping shows, or only the app's channel failed.
    void host.connection.roundTrip();
    const timer = setTimeout(retry, RETRY_MS);
    return () => clearTimeout(timer);
  }, [isOnline, why]);
  useLayoutEffect(() => {
    if (why === "gone") onGone?.();
  }, [why]);

  return (
    <main class={host.isOwn ? "stage" : "stage roomy"}>
      {state.is === "open" && <ConnectionNotice host={host} app={app} />}
      <div class="frame" ref={container} />
      {isOpen && offer && <ContactOffer contact={offer.contact} onClose={() => setOffer(undefined)} />}
      {state.is === "opening" && (
        <p class="cover opening" role="status">
          Opening…
        </p>
      )}
      {why && (
        <div class="cover page">
          <Hero icon={why === "unreachable" ? "moon" : "warning"} tone="warn" {...appProblem(why, host)} />
          {why !== "not_set_up" && (
            <button type="button" class="secondary" onClick={retry}>
              Try again
            </button>
          )}
        </div>
      )}
    </main>
  );
}

const RETRY_MS = 10_000;
