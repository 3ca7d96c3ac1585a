/** Sends one of the app's requests to wicket. */

import { BODY_PIECE, Broken, type Duct } from "../../src/apps/duct";
import { openDuct } from "./boot-page";
import { problemPage } from "./pages";
import { toResponse } from "./response";

export async function forward({ request }: FetchEvent, url: URL): Promise<Response> {
  let duct: Duct | undefined;
  try {
    // Many servers cannot read a body of unknown length. In WebKit, a worker cannot read one back from a blob.
    const body = await request.arrayBuffer();
    const target = url.pathname + url.search;
    duct = await openDuct({
      kind: "http",
      method: request.method,
      target,
      headers: headersOf(request),
      length: body.byteLength,
    });
    request.signal.addEventListener("abort", () => duct?.close());
    if (body.byteLength > 0) void upload(body, duct);
    return await toResponse(request, await duct.receiveHead(), duct);
  } catch (error) {
    duct?.close();
    return failure(request, error instanceof Broken ? error : new Broken("cut"));
  }
}

/** Adds what the browser would have added after the worker. */
function headersOf(request: Request): [string, string][] {
  const headers = new Headers(request.headers);
  if (!headers.has("accept-language")) headers.set("accept-language", navigator.languages.join(","));
  if (!headers.has("user-agent")) headers.set("user-agent", navigator.userAgent);
  if (request.referrer.startsWith(`${location.origin}/`)) headers.set("referer", request.referrer);
  return [...headers];
}

async function upload(body: ArrayBuffer, duct: Duct): Promise<void> {
  try {
    for (let sent = 0; sent < body.byteLength; sent += BODY_PIECE) {
      const bytes = new Uint8Array(body.slice(sent, sent + BODY_PIECE));
      await duct.send({ kind: "piece", bytes });
    }
    await duct.send({ kind: "end", bytes: new Uint8Array() });
  } catch {
    duct.close("cut");
  }
}

function failure(request: Request, { why }: Broken): Response {
  if (request.mode === "navigate") return problemPage(why);
  return Response.error();
}
