import { useLayoutEffect } from "preact/hooks";
import { forgetApps, isDevServer } from "../../apps/pool";

/** Dev servers and previews take turns with one origin, so that a series of them costs no deployed app its storage. */
export function useSharedOrigin(app: string): void {
  useLayoutEffect(() => {
    forgetApps((_, other) => !isDevServer(other) || other === app).catch(console.error);
  }, [app]);
}
