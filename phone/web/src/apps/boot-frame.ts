/** The frame that holds an origin's boot page, and the few words exchanged with it before an app runs. */

import * as v from "valibot";
import { REPLY_TIMEOUT_MS } from "../client/transport/pipe";
import { type FromBoot, fromBoot, type ToBoot } from "./boot-messages";
import { BOOT_PATH } from "./origins";

export class Failure extends Error {
  constructor(readonly why: "not_set_up" | "no_worker" | "no_origin" | "unreachable" | "gone") {
    super(why);
  }
}

export function createFrame(): HTMLIFrameElement {
  const frame = document.createElement("iframe");
  frame.setAttribute("sandbox", SANDBOX);
  frame.setAttribute("allow", DENIED.map((feature) => `${feature} 'none'`).join("; "));
  return frame;
}

/** Loads the boot page at `url` into `frame`, appends that to `parent`, and resolves once the page is ready. */
export async function boot(
  frame: HTMLIFrameElement,
  parent: HTMLElement,
  url: string,
  signal?: AbortSignal,
): Promise<void> {
  signal?.throwIfAborted();
  frame.src = url;
  parent.append(frame);
  if ((await nextMessage(frame, REPLY_TIMEOUT_MS, signal)) !== "ready") throw new Failure("no_worker");
}

export function tellBoot(frame: HTMLIFrameElement, message: ToBoot, ports: MessagePort[] = []): void {
  frame.contentWindow?.postMessage(message, originOf(frame), ports);
}

/** Resolves only once the origin has said that it is empty. No app's code runs there meanwhile. */
export function wipeOrigin(origin: string, signal?: AbortSignal): Promise<void> {
  return runHidden(origin, "wipe", "wiped", signal);
}

/** Resolves only if the origin's server sends the policy, and once the origin has that server's worker. */
export function checkOrigin(origin: string, signal: AbortSignal): Promise<void> {
  return runHidden(origin, "check", "checked", signal);
}

async function runHidden(origin: string, kind: "wipe" | "check", done: FromBoot, signal?: AbortSignal): Promise<void> {
  const frame = createFrame();
  frame.style.display = "none";
  try {
    await boot(frame, document.body, origin + BOOT_PATH, signal);
    tellBoot(frame, { kind });
    if ((await nextMessage(frame, WIPE_TIMEOUT_MS, signal)) !== done) throw new Failure("no_origin");
  } finally {
    frame.remove();
  }
}

function nextMessage(frame: HTMLIFrameElement, timeoutMs: number, signal?: AbortSignal): Promise<FromBoot> {
  const done = new AbortController();
  const origin = originOf(frame);
  return new Promise<FromBoot>((resolve, reject) => {
    const giveUp = (): void => reject(new Failure("no_origin"));
    const timer = setTimeout(giveUp, timeoutMs);
    done.signal.onabort = () => clearTimeout(timer);
    signal?.addEventListener("abort", giveUp, { signal: done.signal });
    const listener = (event: MessageEvent<unknown>): void => {
      const isFrame = event.source !== null && event.source === frame.contentWindow && event.origin === origin;
      if (isFrame && v.is(fromBoot, event.data)) resolve(event.data);
    };
    addEventListener("message", listener, { signal: done.signal });
  }).finally(() => done.abort());
}

/** The one that wicket has loaded, wherever the frame may have gone since. */
function originOf(frame: HTMLIFrameElement): string {
  return new URL(frame.src).origin;
}

/** An app may have stored a lot. */
const WIPE_TIMEOUT_MS = 20_000;

/**
 * "Same origin" means the pool's, which a worker and storage need. Apps rely on `confirm`, and wicket never asks
 * anything in a browser's dialog, so one cannot pass for a prompt.
 */
const SANDBOX = "allow-scripts allow-same-origin allow-forms allow-modals allow-downloads";

/** Most are closed to another origin's frame anyway. Naming them keeps it so when a browser's default changes. */
const DENIED = [
  "accelerometer",
  "attribution-reporting",
  "bluetooth",
  "browsing-topics",
  "camera",
  "clipboard-read",
  "clipboard-write",
  "digital-credentials-get",
  "display-capture",
  "fullscreen",
  "geolocation",
  "gyroscope",
  "hid",
  "identity-credentials-get",
  "idle-detection",
  "join-ad-interest-group",
  "local-fonts",
  "magnetometer",
  "microphone",
  "midi",
  "otp-credentials",
  "payment",
  "picture-in-picture",
  "private-state-token-issuance",
  "private-state-token-redemption",
  "publickey-credentials-create",
  "publickey-credentials-get",
  "run-ad-auction",
  "serial",
  "shared-storage",
  "storage-access",
  "usb",
  "web-share",
  "window-management",
  "xr-spatial-tracking",
];
