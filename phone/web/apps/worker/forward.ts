/** Sends one of the app's requests to wicket. */

import { BODY_PIECE, Broken, type Duct } from "../../src/apps/duct";
import { REQUEST_TAG } from "../request-tag";
import { type Body, bodyOf, keepForRedirect } from "./body";
import { openDuct } from "./boot-page";
import { problemPage } from "./pages";
import { toResponse } from "./response";

/** The requests that wait for their head, by the tag that the shim gave them. */
const waiting = new Map<unknown, AbortController>();

export function cancel(tag: unknown): void {
  waiting.get(tag)?.abort();
}

export async function forward({ request }: FetchEvent, url: URL): Promise<Response> {
  const [tag, aborter] = [request.headers.get(REQUEST_TAG), new AbortController()];
  if (tag) waiting.set(tag, aborter);
  let duct: Duct | undefined;
  aborter.signal.onabort = () => duct?.close();
  request.signal.onabort = () => aborter.abort();
  try {
    const body = await bodyOf(request);
    const target = url.pathname + url.search;
    duct = await openDuct({
      kind: "http",
      method: request.method,
      target,
      headers: headersOf(request),
      length: body.size,
    });
    aborter.signal.throwIfAborted();
    if (body.size > 0) void upload(body, duct);
    const response = await toResponse(request, await duct.receiveHead(), duct);
    keepForRedirect(request, body, response);
    return response;
  } catch (error) {
    duct?.close();
    return failure(request, error instanceof Broken ? error : new Broken("cut"));
  } finally {
    waiting.delete(tag);
  }
}

/** Adds what the browser would have added after the worker. */
function headersOf(request: Request): [string, string][] {
  const headers = new Headers(request.headers);
  headers.delete(REQUEST_TAG);
  if (!headers.has("accept-language")) headers.set("accept-language", navigator.languages.join(","));
  if (!headers.has("user-agent")) headers.set("user-agent", navigator.userAgent);
  if (request.referrer.startsWith(`${location.origin}/`)) headers.set("referer", request.referrer);
  return [...headers];
}

async function upload(body: Body, duct: Duct): Promise<void> {
  try {
    for (let sent = 0; sent < body.size; sent += BODY_PIECE) {
      const bytes = new Uint8Array(await body.read(sent, sent + BODY_PIECE));
      await duct.send({ kind: "piece", bytes });
    }
    await duct.send({ kind: "end", bytes: new Uint8Array() });
  } catch {
    duct.close("cut");
  }
}

function failure(request: Request, { why }: Broken): Response {
  return request.mode === "navigate" || why === "busy" || why === "too_large" ? problemPage(why) : Response.error();
}
