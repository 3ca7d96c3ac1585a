/** Serves the port of one app's frame. The app can take that port, so nothing on it is trusted. */

import * as v from "valibot";
import { CookieSync } from "./cookie-sync";
import { Broken, Duct } from "./duct";
import { exchange } from "./exchange";
import { fromFrame, type HttpHead, type SocketHead } from "./messages";
import type { Tunnel } from "./tunnel";

/** The requests that are open or wait for a stream. An unbundled app asks for hundreds of modules at once. */
export const MAX_EXCHANGES = 1024;

export function serveFrame(
  port: MessagePort,
  tunnel: Tunnel,
  closing: AbortSignal,
  onReport: (report: "running" | "no_worker" | "no_policy") => void,
): void {
  const cookies = new CookieSync(tunnel, (message) => port.postMessage(message), closing);
  const open = new Map<Duct, "http" | "socket">();

  async function serve(request: HttpHead | SocketHead, duct: Duct): Promise<void> {
    if (open.size >= MAX_EXCHANGES) return duct.close("busy");
    open.set(duct, request.kind);
    try {
      await exchange(tunnel, request, duct, cookies);
      duct.close();
    } catch (error) {
      duct.close(error instanceof Broken ? error.why : "cut");
    } finally {
      open.delete(duct);
    }
  }

  port.onmessage = ({ data, ports: [ductPort] }: MessageEvent<unknown>) => {
    const duct = ductPort && new Duct(ductPort, "server");
    const parsed = v.safeParse(fromFrame, data, { abortEarly: true });
    if (!parsed.success) return duct?.close("malformed");
    const message = parsed.output;
    switch (message.kind) {
      case "http":
      case "socket":
        if (duct) void serve(message, duct);
        return;
      case "cookie":
        cookies.write(message);
        break;
      case "cookies_taken":
        cookies.onTaken();
        break;
      case "worker_restarted":
        for (const [orphan, kind] of open) if (kind === "http") orphan.close();
        break;
      default:
        onReport(message.kind);
    }
    duct?.close("malformed");
  };

  closing.addEventListener("abort", () => {
    port.close();
    for (const duct of open.keys()) duct.close();
  });
}
