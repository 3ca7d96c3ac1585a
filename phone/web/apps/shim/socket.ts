/** `WebSocket`: through wicket for the app's own address, and the browser's for any other. */

import type { Bridge } from "../bridge";
import { TunnelSocket } from "./tunnel-socket";

export function shimWebSocket(bridge: Bridge): void {
  // So that `instanceof` holds, and the constants are there. Every other member is overridden.
  Object.setPrototypeOf(TunnelSocket.prototype, WebSocket.prototype);
  window.WebSocket = new Proxy(WebSocket, {
    construct(Native, given: [string | URL, (string | Iterable<string>)?], Made) {
      const url = ownSocketUrl(given[0]);
      if (!url) return Reflect.construct(Native, given, Made);
      const { 1: offered = [] } = given;
      const protocols = typeof offered === "string" ? [offered] : Array.from(offered ?? [], String);
      if (url.hash || new Set(protocols).size < protocols.length || !protocols.every((name) => TOKEN.test(name))) {
        throw new DOMException("The address or a protocol is not valid.", "SyntaxError");
      }
      const socket = new TunnelSocket(url, protocols, bridge);
      if (Made.prototype !== Native.prototype) adopt(socket, Made.prototype, Native.prototype);
      return socket;
    },
  });
}

/** Either scheme will do, since apps often guess it. */
function ownSocketUrl(given: string | URL): URL | undefined {
  try {
    const url = new URL(new URL(given, document.baseURI).href.replace(/^http/, "ws"));
    return /^wss?:$/.test(url.protocol) && url.host === location.host ? url : undefined;
  } catch {
    return undefined;
  }
}

/** Makes `socket` one of an app's subclass, whose `super` must then be the tunnel's rather than the browser's. */
function adopt(socket: TunnelSocket, subclass: object, native: object): void {
  let base = subclass;
  while (![native, TunnelSocket.prototype, null].includes(Object.getPrototypeOf(base)))
    base = Object.getPrototypeOf(base);
  Object.setPrototypeOf(base, TunnelSocket.prototype);
  Object.setPrototypeOf(socket, subclass);
}

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
