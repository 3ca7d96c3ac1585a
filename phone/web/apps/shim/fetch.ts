/** Makes up for what browsers lose when `fetch` goes through a worker. */

import { REQUEST_TAG } from "../request-tag";

export function shimFetch(): void {
  const nativeFetch = fetch;
  const worker = navigator.serviceWorker.controller;
  window.fetch = async (input, init) => {
    const request = new Request(input, init);
    if (!request.url.startsWith(`${location.origin}/`)) return nativeFetch(request);

    // By itself, a worker hears of an abort only once there is a body to cancel.
    const tag = crypto.randomUUID();
    const cancel = (): void => worker?.postMessage(tag);
    request.headers.set(REQUEST_TAG, tag);
    if (!request.keepalive) addEventListener("pagehide", cancel);
    try {
      return withRedirected(await nativeFetch(request), request);
    } catch (error) {
      cancel();
      throw error;
    } finally {
      removeEventListener("pagehide", cancel);
    }
  };
}

/** WebKit follows a worker's redirect without saying so. */
function withRedirected(response: Response, request: Request): Response {
  const moved = response.url !== "" && response.url.split("#")[0] !== request.url.split("#")[0];
  return moved && !response.redirected ? Object.defineProperty(response, "redirected", { value: true }) : response;
}
