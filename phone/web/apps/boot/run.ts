/** Runs the app in a nested frame, and passes its worker's and its shims' requests on to wicket. */

import type { FromFrame, FromWorker, ToFrame } from "../../src/apps/messages";
import { BOOT_SCRIPT_PATH } from "../../src/apps/origins";
import { PortStream } from "../../src/apps/port-stream";
import { BRIDGE, type Bridged } from "../bridge";
import { isBuiltInBoot } from "../built-in-boot";
import { CookieView } from "./cookie-view";
import { notify } from "./notice";
import { keepAwake, startWorker } from "./worker";

export async function runApp(port: MessagePort, title: string): Promise<void> {
  const tell = (message: FromFrame, ports: readonly MessagePort[] = []): void => port.postMessage(message, [...ports]);
  const confined = isServedWithPolicy();
  try {
    // A wipe in another tab cannot reach this tab's session.
    sessionStorage.clear();
    keepAwake(await startWorker());
  } catch {
    return tell({ kind: "no_worker" });
  }
  if (!(await confined)) return tell({ kind: "no_policy" });

  const cookies = new CookieView();
  port.onmessage = ({ data }: MessageEvent<ToFrame>) => {
    cookies.update(data);
    tell({ kind: "cookies_taken" });
  };

  let life: string | undefined;
  let running = false;
  navigator.serviceWorker.onmessage = ({ data, ports }: MessageEvent<FromWorker>) => {
    if (life !== undefined && life !== data.life) tell({ kind: "worker_restarted" });
    life = data.life;
    if (data.isServing && !running) tell({ kind: "running" });
    running ||= data.isServing;
    if (data.request) tell(data.request, ports);
  };

  const frame = document.createElement("iframe");
  (window as Bridged)[BRIDGE] = {
    frame,
    notify,
    readCookies: (path) => cookies.read(path, Date.now()),
    writeCookie(path, cookie) {
      if (cookies.write(path, cookie, Date.now())) tell({ kind: "cookie", target: path, cookie });
    },
    openSocket(head) {
      const { port1, port2 } = new MessageChannel();
      tell(head, [port2]);
      return new PortStream(port1, "client");
    },
  };

  // The policy has stopped a script from taking the app to another site, and some browsers leave the frame empty.
  addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
    if (effectiveDirective === "frame-src") notify("This app tried to open another site, which it may not do.");
  });
  frame.title = title;
  let reloads = MAX_RELOADS;
  frame.onload = () => {
    if (running) return;
    // WebKit may bring back the page of an app that was open a moment ago, past the worker. A reload asks the worker.
    if (frame.contentDocument && reloads-- > 0) frame.contentDocument.location.reload();
    else tell({ kind: "no_worker" });
  };
  frame.src = "/";
  document.body.append(frame);
}

/** An app can use this page's functions. On a static host that ignores `_headers`, nothing would confine those. */
async function isServedWithPolicy(): Promise<boolean> {
  if (isBuiltInBoot()) return true;
  const response = await fetch(BOOT_SCRIPT_PATH).catch(() => undefined);
  return response?.headers.get("content-security-policy")?.includes("default-src 'none'") ?? false;
}

const MAX_RELOADS = 2;
