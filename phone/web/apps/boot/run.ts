/** Runs the app in a nested frame, and passes its worker's and its shims' requests on to wicket. */

import { Duct } from "../../src/apps/duct";
import type { FromFrame, FromWorker, ToFrame } from "../../src/apps/messages";
import { BRIDGE, type Bridged } from "../bridge";
import { CookieView } from "./cookie-view";
import { notify } from "./notice";
import { keepAwake, startWorker } from "./worker";

export async function runApp(port: MessagePort, title: string): Promise<void> {
  const tell = (message: FromFrame, ports: readonly MessagePort[] = []): void => port.postMessage(message, [...ports]);
  try {
    // A wipe in another tab cannot reach this tab's session.
    sessionStorage.clear();
    keepAwake(await startWorker());
  } catch {
    return tell({ kind: "no_worker" });
  }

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
    if (!data.request) return;
    if (!running) tell({ kind: "running" });
    running = true;
    tell(data.request, ports);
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
      return new Duct(port1, "client");
    },
  };

  // The policy has stopped a script from taking the app to another site, and some browsers leave the frame empty.
  addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
    if (effectiveDirective === "frame-src") notify("This app tried to open another site, which it may not do.");
  });
  frame.title = title;
  frame.onload = () => running || tell({ kind: "no_worker" });
  frame.src = "/";
  document.body.append(frame);
}
