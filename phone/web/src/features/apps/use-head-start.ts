import { useEffect, useState } from "preact/hooks";
import type { Tile } from "../../client/phone";
import { loadAppFrame } from "./LazyAppFrame";

/** While these tiles are in sight, gets ready to open those whose hosts are online. */
export function useHeadStart(tiles: Tile[]): void {
  const [isHidden, setHidden] = useState(document.hidden);
  useEffect(() => {
    const update = (): void => setHidden(document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);
  // A hidden tab may be frozen, and would then keep the origins' locks.
  const reachable = tiles.filter(({ host }) => !isHidden && host.status.is === "online");
  useEffect(() => {
    if (reachable.length === 0) return undefined;
    const shown = new AbortController();
    void loadAppFrame().then((code) => shown.signal.aborted || code?.prepareToOpen(reachable, shown.signal));
    return () => shown.abort();
  }, [reachable.map(({ app }) => app.id).join()]);
}
