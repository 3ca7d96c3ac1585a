import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type FrameState, openApp } from "../../apps/frame";
import type { Tile } from "../../client/phone";
import { Hero } from "../../components/Hero";
import { ConnectionNotice } from "./ConnectionNotice";
import { appProblem } from "./failures";

export interface FrameProps extends Tile {
  /** Called when the host will not open the app. */
  onGone?(): void;
}

/** One deployment of an app, or why it did not open. Its `key` must change with the deployment. */
export function AppFrame({ host, app, onGone }: FrameProps): JSX.Element {
  const container = useRef<HTMLDivElement>(null);
  const [state, setState] = useState<FrameState>({ is: "opening" });
  const [attempt, setAttempt] = useState(0);
  const retry = (): void => setAttempt(attempt + 1);
  useLayoutEffect(() => {
    setState({ is: "opening" });
    const frame = container.current && openApp(container.current, () => host.known, app, setState);
    return () => frame?.close();
  }, [host, attempt]);

  const why = state.is === "failed" ? state.why : undefined;
  const isOnline = host.status.is === "online";
  useEffect(() => {
    if (isOnline && why === "unreachable") retry();
  }, [isOnline]);
  useLayoutEffect(() => {
    if (why === "gone") onGone?.();
  }, [why]);

  return (
    <main class={host.isOwn ? "stage" : "stage roomy"}>
      {state.is === "open" && <ConnectionNotice host={host} app={app} />}
      <div class="frame" ref={container} />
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
