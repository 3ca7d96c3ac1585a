/** Serves the port of one app's frame. The app can take that port, so nothing on it is trusted. */

import * as v from "valibot";
import type { ScriptCookie } from "../generated/protocol";
import { CookieSync } from "./cookie-sync";
import { exchange, type Listener, type Observers } from "./exchange";
import { type FromFrame, fromFrame, type HttpHead, type SocketHead, type ToFrame } from "./messages";
import { PortStream, StreamError } from "./port-stream";
import type { FileCache } from "./server-files/cache";
import type { Tunnel } from "./tunnel";

/** The requests that are open or wait for a stream. An unbundled app asks for hundreds of modules at once. */
export const MAX_EXCHANGES = 1024;

/** Answers requests on the phone, where it can. */
export interface LocalServer {
  /** The jar as it was last seen. */
  readonly cookies: ScriptCookie[];
  keepCookies(cookies: ScriptCookie[]): void;
  /** Whether the request is still taken when the app has just been closed. */
  outlivesFrame(request: HttpHead): boolean;
  /** `passOn` sends the request to the host. */
  answer(request: HttpHead, portStream: PortStream, passOn: (listener?: Listener) => Promise<void>): Promise<void>;
}

export function serveFrame(
  port: MessagePort,
  tunnel: Tunnel,
  closing: AbortSignal,
  onReport: (report: "running" | "no_worker" | "no_policy") => void,
  { local, cache }: { local?: LocalServer; cache?: FileCache } = {},
): void {
  function tellCookies(message: ToFrame): void {
    port.postMessage(message);
    local?.keepCookies(message.cookies);
  }
  const cookies = new CookieSync(tunnel, tellCookies, closing);
  const hasCookies = local && cookies.update(local.cookies);
  const open = new Map<PortStream, HttpHead | SocketHead>();
  const outlivesFrame = (message: FromFrame): boolean => message.kind === "http" && !!local?.outlivesFrame(message);

  async function answer(request: HttpHead | SocketHead, portStream: PortStream): Promise<void> {
    if (request.kind === "socket") return exchange(tunnel, request, portStream, cookies);
    const send = (head: HttpHead, observers?: Observers): Promise<void> =>
      exchange(tunnel, withoutChangeId(head), portStream, cookies, observers);
    if (cache) return cache.answer(request, portStream, send);
    if (!local) return send(request);
    await hasCookies;
    return local.answer(request, portStream, (listener) => send(request, { listener }));
  }

  async function serve(request: HttpHead | SocketHead, portStream: PortStream): Promise<void> {
    if (open.size >= MAX_EXCHANGES) return portStream.close("busy");
    open.set(portStream, request);
    try {
      await answer(request, portStream);
      portStream.close();
    } catch (error) {
      portStream.close(error instanceof StreamError ? error.why : "cut");
    } finally {
      open.delete(portStream);
    }
  }

  port.onmessage = ({ data, ports: [streamPort] }: MessageEvent<unknown>) => {
    const portStream = streamPort && new PortStream(streamPort, "server");
    const parsed = v.safeParse(fromFrame, data, { abortEarly: true });
    if (!parsed.success) return portStream?.close("malformed");
    const message = parsed.output;
    if (closing.aborted && !outlivesFrame(message)) return portStream?.close();
    switch (message.kind) {
      case "http":
      case "socket":
        if (portStream) void serve(message, portStream);
        return;
      case "cookie":
        cookies.write(message);
        break;
      case "cookies_taken":
        cookies.onTaken();
        break;
      case "worker_restarted":
        for (const [orphan, { kind }] of open) if (kind === "http") orphan.close();
        break;
      default:
        onReport(message.kind);
    }
    portStream?.close("malformed");
  };

  closing.addEventListener("abort", () => {
    for (const [portStream, request] of open) if (!outlivesFrame(request)) portStream.close();
    setTimeout(
      () => {
        port.close();
        for (const portStream of open.keys()) portStream.close();
      },
      local ? LAST_CHANGES_MS : 0,
    );
  });
}

/** Only wicket numbers changes. An app's own number could make the host skip one, or apply one twice. */
function withoutChangeId(request: HttpHead): HttpHead {
  if (!request.target.startsWith("/.wicket/")) return request;
  return { ...request, headers: request.headers.filter(([name]) => name.toLowerCase() !== "change-id") };
}

/** Time for a change that was made just before Back to get here. */
const LAST_CHANGES_MS = 5000;
