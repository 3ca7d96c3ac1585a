/** Opens a mini app in a frame, on an origin of its own. */

import type { KnownHost } from "../client/keyring";
import { REPLY_TIMEOUT_MS } from "../client/transport/pipe";
import type { ListedApp } from "../generated/protocol";
import { openBackend } from "./backend";
import { boot, createFrame, Failure } from "./boot-frame";
import { claimOrigin } from "./claim";
import { appsAreSetUp, CLOSED_ORIGINS, ONLINE_ORIGINS } from "./origins";

/**
 * "no_origin": the app's origin did not answer, lacks its headers or could not be wiped, or other tabs hold them all.
 * "gone": the host no longer lets this device open the app. After a failure the frame has been removed.
 */
export type FrameState = { is: "opening" | "open" } | { is: "failed"; why: Failure["why"] };

/** Appends one frame to `container`. `onState` is not called after `close`. */
export function openApp(
  container: HTMLElement,
  host: () => KnownHost,
  app: ListedApp,
  onState: (state: FrameState) => void,
): { close(): void } {
  const frame = createFrame();
  frame.title = app.title;
  const life = new AbortController();
  const { signal } = life;
  let starting: ReturnType<typeof setTimeout> | undefined;

  function close(): void {
    // The app must have stopped before its origin's lock is let go.
    frame.remove();
    clearTimeout(starting);
    life.abort();
  }

  function fail(why: Failure["why"]): void {
    if (signal.aborted) return;
    close();
    onState({ is: "failed", why });
  }

  async function open(): Promise<void> {
    if (!appsAreSetUp()) throw new Failure("not_set_up");
    if (!navigator.locks) throw new Failure("no_worker");
    // First, so that no other app loses its origin to one that cannot be opened.
    const backend = await openBackend(host, app, signal, () => fail("gone"));
    const candidates = app.network.length > 0 ? ONLINE_ORIGINS : CLOSED_ORIGINS;
    const origin = await claimOrigin({ host: host().card.id, app: app.id }, candidates, signal);
    signal.throwIfAborted();

    const { port1, port2 } = new MessageChannel();
    backend.serve(port1, (report) => {
      if (report !== "running") return fail(report === "no_policy" ? "no_origin" : report);
      if (starting === undefined) return;
      clearTimeout(starting);
      starting = undefined;
      onState({ is: "open" });
    });
    // Only the app can make the boot page leave, and nothing that takes its place is given a port.
    let loads = 0;
    frame.onload = () => ++loads > 1 && fail("no_origin");
    await boot(frame, container, origin, { kind: "open", title: app.title }, [port2]);
    starting = setTimeout(() => fail("no_worker"), 2 * REPLY_TIMEOUT_MS);
  }

  onState({ is: "opening" });
  open().catch((error: unknown) => fail(error instanceof Failure ? error.why : "no_origin"));
  return { close };
}
