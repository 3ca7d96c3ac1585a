/** The boot page. It wipes its origin, checks it or runs an app there, as the wicket page that frames it says. */

import type { FromBoot, ToBoot } from "../../src/apps/boot-messages";
import { POOL, WEB_ORIGINS } from "../../src/apps/origins";
import { isBuiltInBoot } from "../built-in-boot";
import { isServedWithPolicy, runApp } from "./run";
import { wipe } from "./wipe";
import { startWorker } from "./worker";

async function start(): Promise<void> {
  if (!POOL.includes(location.origin) || parent === window || parent !== top) return;
  if (!(await mayHaveWorker())) return say("no_worker");
  addEventListener("message", function obey({ source, origin, data, ports: [port, pagePort] }: MessageEvent<ToBoot>) {
    if (source !== parent || !WEB_ORIGINS.includes(origin)) return;
    removeEventListener("message", obey);
    if (data.kind === "open" && port && pagePort) void runApp(port, pagePort, data);
    if (data.kind === "wipe")
      wipe().then(
        () => say("wiped"),
        () => say("not_wiped"),
      );
    if (data.kind === "check") void check().then((hasPassed) => say(hasPassed ? "checked" : "not_checked"));
  });
  say("ready");
}

/** What `runApp` checks first. The worker's own boot page means that the server did not answer. */
async function check(): Promise<boolean> {
  if (isBuiltInBoot()) return false;
  const [isConfined] = await Promise.all([isServedWithPolicy(), startWorker()]).catch(() => [false]);
  return isConfined === true;
}

/** A browser that blocks a frame's storage may show the API and refuse its use. */
async function mayHaveWorker(): Promise<boolean> {
  try {
    await navigator.serviceWorker.getRegistrations();
    return true;
  } catch {
    return false;
  }
}

function say(message: FromBoot): void {
  const known = location.ancestorOrigins?.[0];
  // A browser logs each message for another origin, so the parent's is used where it is known.
  for (const origin of known && WEB_ORIGINS.includes(known) ? [known] : WEB_ORIGINS)
    parent.postMessage(message, origin);
}

void start();
