/** Opens a mini app in a frame, on an origin of its own. */

import type { KnownHost } from "../client/keyring";
import { REPLY_TIMEOUT_MS } from "../client/transport/pipe";
import type { ListedApp } from "../generated/protocol";
import { openBackend } from "./backend";
import { boot, createFrame, Failure } from "./boot-frame";
import { claimOrigin } from "./claim";
import { keepRoute, readRoute } from "./kept-route";
import { appsAreSetUp, CLOSED_ORIGINS, ONLINE_ORIGINS } from "./origins";
import type { ToPage } from "./page-messages";
import { type PageListener, servePage } from "./page-port";
import { copyWriter, readCopy } from "./storage-copy";

/**
 * "no_origin": the app's origin did not answer, lacks its headers or could not be wiped, or other tabs hold them all.
 * "gone": the host no longer lets this device open the app. After a failure the frame has been removed.
 */
export type FrameState = { is: "opening" | "open" } | { is: "failed"; why: Failure["why"] };

export interface FrameOptions extends Pick<PageListener, "onContact" | "onBackDeclined"> {
  /** Names this stay in the app. A frame starts where the last one of the same visit was. */
  visit: string;
  /** Called just before the frame is added to the page. */
  onFrame(): void;
  /** Called when the app says that it has navigated. */
  onNavigation(): void;
  onState(state: FrameState): void;
}

export interface OpenFrame {
  tell(message: ToPage): void;
  close(): void;
}

/** Appends one frame to `container`. `onState` is not called after `close`. */
export function openApp(
  container: HTMLElement,
  host: () => KnownHost,
  app: ListedApp,
  { visit, onFrame, onNavigation, onState, onContact, onBackDeclined }: FrameOptions,
): OpenFrame {
  const frame = createFrame();
  frame.title = app.title;
  const life = new AbortController();
  const { signal } = life;
  let tell: OpenFrame["tell"] | undefined;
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
    const owner = { host: host().card.id, app: app.id };
    const origin = await claimOrigin(owner, candidates, signal);
    const storage = await readCopy(owner);
    signal.throwIfAborted();

    const { port1, port2 } = new MessageChannel();
    backend.serve(port1, (report) => {
      if (report !== "running") return fail(report === "no_policy" ? "no_origin" : report);
      if (starting === undefined) return;
      clearTimeout(starting);
      starting = undefined;
      onState({ is: "open" });
    });
    const onRoute = (route: string): void => {
      keepRoute(owner, visit, route);
      onNavigation();
    };
    const page = new MessageChannel();
    tell = servePage(page.port1, { onRoute, onContact, onBackDeclined, onStorage: copyWriter(owner) }, signal);
    // Only the app can make the boot page leave, and nothing that takes its place is given a port.
    let loads = 0;
    frame.onload = () => ++loads > 1 && fail("no_origin");
    onFrame();
    const opening = { title: app.title, route: readRoute(owner, visit), storage };
    await boot(frame, container, origin, { kind: "open", ...opening }, [port2, page.port2]);
    starting = setTimeout(() => fail("no_worker"), 2 * REPLY_TIMEOUT_MS);
  }

  onState({ is: "opening" });
  open().catch((error: unknown) => fail(error instanceof Failure ? error.why : "no_origin"));
  return { tell: (message) => tell?.(message), close };
}
