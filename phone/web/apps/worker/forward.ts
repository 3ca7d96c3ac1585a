/** Sends one of the app's requests to wicket. */

import { BODY_PIECE, type CloseReason, type PortStream, StreamError } from "../../src/apps/port-stream";
import { REQUEST_TAG } from "../request-tag";
import { type Body, bodyOf, keepForRedirect } from "./body";
import { openPortStream } from "./boot-page";
import { failure, hostsProblem, isEventStream, report } from "./failure";
import { admitForm, admitRedirect, isForm, type Outgoing } from "./forms";
import { toResponse } from "./response";

/** The requests that wait for their head, by the tag that the shim gave them. */
const waiting = new Map<unknown, AbortController>();

export function cancel(tag: unknown): void {
  waiting.get(tag)?.abort();
}

export async function forward({ request }: FetchEvent, url: URL): Promise<Response> {
  const [tag, aborter] = [request.headers.get(REQUEST_TAG), new AbortController()];
  if (tag) waiting.set(tag, aborter);
  let portStream: PortStream | undefined;
  aborter.signal.onabort = () => portStream?.close();
  request.signal.onabort = () => aborter.abort();
  const target = url.pathname + url.search;
  let outgoing: Outgoing | undefined;
  try {
    const given = { headers: headersOf(request), body: await bodyOf(request) };
    const admitted = isForm(request) ? await admitForm(request, given) : given;
    if (admitted instanceof Response) return admitted;
    outgoing = admitted;
    const { headers, body } = outgoing;
    portStream = await openPortStream({ kind: "http", method: request.method, target, headers, length: body.size });
    aborter.signal.throwIfAborted();
    if (body.size > 0) void upload(body, portStream);
    const head = await portStream.receiveHead();

    const problem = hostsProblem(head);
    if (problem) report(request, target, problem);
    if (problem && (request.mode === "navigate" || isEventStream(request))) {
      portStream.close();
      return await failure(request, problem, outgoing);
    }
    const response = await toResponse(request, head, portStream, (error) => report(request, target, reasonOf(error)));
    keepForRedirect(request, body, response);
    if (isForm(request)) admitRedirect(response, headers);
    return response;
  } catch (error) {
    portStream?.close();
    report(request, target, reasonOf(error));
    return failure(request, reasonOf(error), outgoing);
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
  if ("DecompressionStream" in globalThis) headers.set("accept-encoding", "gzip");
  return [...headers];
}

async function upload(body: Body, portStream: PortStream): Promise<void> {
  try {
    for (let sent = 0; sent < body.size; sent += BODY_PIECE) {
      const bytes = new Uint8Array(await body.read(sent, sent + BODY_PIECE));
      await portStream.send({ kind: "piece", bytes });
    }
    await portStream.send({ kind: "end", bytes: new Uint8Array() });
  } catch {
    portStream.close("cut");
  }
}

function reasonOf(error: unknown): CloseReason {
  return error instanceof StreamError ? error.why : "cut";
}
