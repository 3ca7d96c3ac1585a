/** The service worker of wicket's own page. It answers for the app's files, and lets all else pass untouched. */

import { PAGE, PARTS, type ToWorker } from "../src/shell/contract";
import { fileAt, install, keep, respond, respondWithPage, sweep } from "./files";
import { onPush, onTap } from "./push";

declare const self: ServiceWorkerGlobalScope;

self.addEventListener("install", (event) => event.waitUntil(install()));

self.addEventListener("activate", (event) => event.waitUntil(Promise.all([sweep(), self.clients.claim()])));

self.addEventListener("fetch", (event) => {
  const { request } = event;
  const file = request.method === "GET" ? fileAt(request.url) : undefined;
  if (file) event.respondWith(file.name === PAGE ? respondWithPage(event) : respond(file, request));
});

self.addEventListener("message", (event) => {
  const message: ToWorker | undefined = event.data;
  // Only a page knows when that would interrupt nothing.
  if (message?.kind === "take_over") event.waitUntil(self.skipWaiting());
  if (message?.kind === "keep" && PARTS.includes(message.part)) event.waitUntil(keep(message.part));
});

self.addEventListener("push", (event) => event.waitUntil(onPush(event)));

self.addEventListener("notificationclick", (event) => event.waitUntil(onTap(event)));
