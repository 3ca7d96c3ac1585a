/** Turns the host's answer into a response for the page. */

import { type Head, type PortStream, StreamError } from "../../src/apps/port-stream";
import type { Bytes } from "../../src/protocol/bytes";
import { injectShim } from "./inject";
import { pdfPage, photoPage, problemPage } from "./pages";
import { confine, outsideOrigins } from "./policy";

export async function toResponse(
  request: Request,
  { status, headers: given, network }: Head,
  portStream: PortStream,
  onCut: (error: unknown) => void,
): Promise<Response> {
  const nonce = crypto.randomUUID();
  const outside = outsideOrigins(location.origin, network);
  const headers = confine(given, { origin: location.origin, outside, nonce });
  const isPage = request.mode === "navigate";
  // Chromium would reuse a script, style or picture from its memory, even after a reload or a new version of the app.
  if (!isPage && request.destination !== "") headers.append("cache-control", "no-cache");

  const redirect = REDIRECTS.includes(status) ? headers.get("location") : null;
  if (redirect !== null) {
    portStream.close();
    const next = new URL(redirect, request.url);
    if (isPage && ![location.origin, ...outside].includes(next.origin)) return problemPage("elsewhere");
    headers.set("location", next.href);
    headers.delete("content-length");
    return new Response(null, { status, headers });
  }
  if (request.method === "HEAD" || BODILESS.includes(status)) {
    portStream.close();
    return new Response(null, { status, headers });
  }

  const type = headers.get("content-type")?.split(";")[0]?.trim().toLowerCase();
  const disposition = headers.get("content-disposition") ?? "";
  const isShown = isPage && !/^\s*attachment/i.test(disposition);
  const isResult = request.method !== "GET";
  const viewer = isShown && !isResult && status === 200 ? viewerFor(type) : undefined;
  if (viewer) {
    portStream.close();
    return viewer;
  }
  // A viewer would have to ask for the file again, and so send the form again.
  if (isShown && type === PDF) headers.set("content-disposition", disposition.replace(/^[^;]*/, "attachment"));

  let body = decoded(bodyOf(portStream, type === "text/event-stream", onCut), headers);
  if (isShown && type === "text/html") {
    headers.delete("content-length");
    body = body.pipeThrough(injectShim(nonce, isResult ? "result" : undefined));
  }
  return new Response(body, { status, headers });
}

/** In a sandboxed frame, browsers refuse to show a PDF, and do not fit a photo to the screen. */
function viewerFor(type = ""): Response | undefined {
  if (type === PDF) return pdfPage();
  return type.startsWith("image/") && type !== "image/svg+xml" ? photoPage() : undefined;
}

function bodyOf(portStream: PortStream, isEvents: boolean, onCut: (error: unknown) => void): ReadableStream<Bytes> {
  return new ReadableStream<Bytes>({
    async pull(controller) {
      try {
        const { kind, bytes } = await portStream.receive();
        if (kind === "end") controller.close();
        else controller.enqueue(bytes);
      } catch (error) {
        // Not every browser's EventSource reconnects after an error, and it drops half an event by itself.
        if (isEvents) return controller.close();
        onCut(error);
        controller.error(error);
      }
    },
    cancel: () => portStream.close(),
  });
}

/** A browser does not decode what a worker gives it, and some servers compress without being asked. */
function decoded(body: ReadableStream<Bytes>, headers: Headers): ReadableStream<Bytes> {
  const coding = headers.get("content-encoding")?.trim().toLowerCase() ?? "identity";
  headers.delete("content-encoding");
  if (coding === "identity" || coding === "") return body;
  headers.delete("content-length");
  try {
    return body.pipeThrough(new DecompressionStream((FORMATS.get(coding) ?? coding) as CompressionFormat));
  } catch {
    throw new StreamError("malformed");
  }
}

const PDF = "application/pdf";
const REDIRECTS = [301, 302, 303, 307, 308];
const BODILESS = [204, 205, 304];
const FORMATS = new Map([
  ["x-gzip", "gzip"],
  ["br", "brotli"],
]);
