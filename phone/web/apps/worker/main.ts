/** An app origin's service worker. It keeps nothing: each request goes to wicket through an open boot page. */

import { BOOT_SCRIPT_PATH, CLOSED_ORIGINS, POOL, SHIM_PATH, WIPE_PATH, WORKER_PATH } from "../../src/apps/origins";
import { BUILT_IN_BOOT_PATH } from "../built-in-boot";
import { START_PATH } from "../page-kind";
import { answerBoot, isBootPath } from "./boot-page";
import { builtInFile } from "./built-in";
import { cancel, forward } from "./forward";
import { hiddenReferrerPage, problemPage, startPage } from "./pages";

declare const self: ServiceWorkerGlobalScope;

if (!POOL.includes(location.origin)) throw new Error("This is not one of wicket's app origins.");

self.addEventListener("install", () => void self.skipWaiting());
self.addEventListener("message", (event) => {
  if (event.data === "awake") answerBoot(event);
  else cancel(event.data);
});
self.addEventListener("fetch", (event) => {
  const response = route(event);
  if (response) event.respondWith(response);
});

/** None leaves the request to the browser, under the policy of the page that made it. */
function route(event: FetchEvent): Response | Promise<Response> | undefined {
  const { request } = event;
  const url = new URL(request.url);
  if (url.origin !== location.origin) return CLOSED_ORIGINS.includes(location.origin) ? Response.error() : undefined;
  // In a tab of its own, an app would be outside its sandbox and without wicket's bar.
  if (request.destination === "document") return problemPage("outside");
  const isOwn = request.mode === "navigate" ? isBootPath(url.pathname) : OWN_FILES.includes(url.pathname);
  if (isOwn) return ownFile(request, url);

  // Only this origin's pages come here for anything but a navigation, and no other page can forge this referrer.
  if (request.mode === "navigate" && !request.referrer.startsWith(`${location.origin}/`)) {
    return request.method === "GET" && !request.referrer ? hiddenReferrerPage() : problemPage("outside");
  }
  if (request.mode === "navigate" && url.pathname === START_PATH) return startPage();
  return forward(event, url);
}

function ownFile(request: Request, url: URL): Response | Promise<Response> | undefined {
  // Whoever serves the pool would see a query or a body.
  if (request.method !== "GET" || url.search) return Response.error();
  return builtInFile(request, url.pathname);
}

const OWN_FILES = [BOOT_SCRIPT_PATH, BUILT_IN_BOOT_PATH, SHIM_PATH, WIPE_PATH, WORKER_PATH];
