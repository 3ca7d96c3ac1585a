/** Opens a mini app in a frame, on an origin of its own. */

import type { KnownHost } from "../client/keyring";
import { REPLY_TIMEOUT_MS } from "../client/transport/pipe";
import type { ListedApp } from "../generated/protocol";
import { isChecked } from "./ahead/prepare-origins";
import { type Backend, openBackend } from "./backend";
import { boot, createFrame, Failure, tellBoot } from "./boot-frame";
import { claimOrigin } from "./claim";
import { keepRoute, readRoute } from "./kept-route";
import { appsAreSetUp, BOOT_PATH, FROM_WORKER, originsFor } from "./origins";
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
  /** Whether the host is thought to be online. The origin is then started while the host is still being asked. */
  isOnline: boolean;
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
  { visit, isOnline, onFrame, onNavigation, onState, onContact, onBackDeclined }: FrameOptions,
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

  function failWith(error: unknown): void {
    fail(error instanceof Failure ? error.why : "no_origin");
  }

  async function open(): Promise<void> {
    if (!appsAreSetUp()) throw new Failure("not_set_up");
    if (!navigator.locks) throw new Failure("no_worker");
    const opening = openBackend(host, app, signal, () => fail("gone"));
    opening.catch(failWith);
    if (!isOnline) await opening;
    // If the network is gone, that is the better explanation of an origin that does not answer.
    await start(opening).catch((error: unknown) => opening.then(() => Promise.reject(error)));
  }

  async function start(opening: Promise<Backend>): Promise<void> {
    const owner = { host: host().card.id, app: app.id };
    const origin = await claimOrigin(owner, originsFor(app), opening, signal);
    signal.throwIfAborted();

    // Only the app can make the boot page leave, and nothing that takes its place is given a port.
    let loads = 0;
    frame.onload = () => ++loads > 1 && fail("no_origin");
    onFrame();
    const booting = boot(frame, container, origin + BOOT_PATH + (isChecked(origin) ? FROM_WORKER : ""), signal);
    const [storage] = await Promise.all([readCopy(owner), booting]);
    const { port1, port2 } = new MessageChannel();
    const page = new MessageChannel();
    // The app's requests wait in the port until it is served.
    tellBoot(frame, { kind: "open", title: app.title, route: readRoute(owner, visit), storage }, [port2, page.port2]);
    const backend = await opening;
    signal.throwIfAborted();

    starting = setTimeout(() => fail("no_worker"), 2 * REPLY_TIMEOUT_MS);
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
    tell = servePage(page.port1, { onRoute, onContact, onBackDeclined, onStorage: copyWriter(owner) }, signal);
  }

  onState({ is: "opening" });
  open().catch(failWith);
  return { tell: (message) => tell?.(message), close };
}
