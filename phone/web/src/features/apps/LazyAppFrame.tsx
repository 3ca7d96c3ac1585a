import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Hero } from "../../components/Hero";
import { fetchPart } from "../../shell/version";
import type { FrameProps } from "./AppFrame";

/** An `AppFrame`, once its code is here. */
export function LazyAppFrame(tile: FrameProps): JSX.Element {
  const [outcome, setOutcome] = useState<"loaded" | "failed">();
  const load = (): void => {
    setOutcome(undefined);
    void loadAppFrame().then(() => setOutcome(loaded ? "loaded" : "failed"));
  };
  useEffect(load, []);
  if (loaded) return <loaded.AppFrame {...tile} />;
  return (
    <main class={tile.host.isOwn ? "stage" : "stage roomy"}>
      {outcome === "failed" ? (
        <div class="cover page">
          <Hero icon="warning" tone="warn" {...NOT_LOADED} />
          <button type="button" class="secondary" onClick={load}>
            Try again
          </button>
        </div>
      ) : (
        <p class="cover opening" role="status">
          Opening…
        </p>
      )}
    </main>
  );
}

/** It never rejects. After a failure, the next call tries again. */
export async function loadAppFrame(): Promise<typeof loaded> {
  // An import checks no digest, and browsers never retry one that failed.
  loaded ??= await fetchPart("mini-apps.js")
    .then(() => import("./mini-apps"))
    .catch(() => loaded);
  return loaded;
}

let loaded: typeof import("./mini-apps") | undefined;
const NOT_LOADED = {
  title: "This app didn’t load",
  advice: "Check that Wi-Fi or mobile data is on, and try again. If that doesn’t help, close wicket and open it again.",
};
