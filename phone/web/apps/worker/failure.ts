/** What a page gets, and what the boot page is told, when a request does not reach the app. */

import type { Head } from "../../src/apps/port-stream";
import { PROBLEM_HEADER } from "../worker-notes";
import { tellBoot } from "./boot-page";
import { holdForm, isForm, type Outgoing } from "./forms";
import { failedFormPage, type Problem, problemPage, viewOnlyPage } from "./pages";

export type Cause = Problem | "view_only";

/** Why the host answered in the app's place, if it did. */
export function hostsProblem({ headers }: Head): Cause | undefined {
  const label = headers.find(([name]) => name.toLowerCase() === PROBLEM_HEADER)?.[1];
  return LABELS.find((known) => known === label);
}

/** An EventSource reconnects after a network error, but gives up for good after an error page. */
export function isEventStream(request: Request): boolean {
  return request.headers.get("accept") === "text/event-stream";
}

/** `outgoing` is missing if the request's body could not be read. */
export async function failure(request: Request, cause: Cause, outgoing?: Outgoing): Promise<Response> {
  if (request.mode !== "navigate") {
    return cause === "busy" || cause === "too_large" ? problemPage(cause) : Response.error();
  }
  if (cause === "view_only") return viewOnlyPage();
  if (!isForm(request)) return problemPage(cause);
  return failedFormPage(cause, outgoing && (await holdForm(outgoing)));
}

/** A page's own failure shows in its place. For anything else, the boot page helps. */
export function report(request: Request, target: string, cause: Cause): void {
  if (request.mode === "navigate" || isEventStream(request)) return;
  if (cause === "view_only") void tellBoot({ note: "view_only" });
  if (!OUTAGES.includes(cause)) return;
  const isRead = request.method === "GET" || request.method === "HEAD";
  void tellBoot(isRead ? { note: "read_failed", target } : { note: "write_failed" });
}

const LABELS = ["down", "slow", "garbled", "view_only"] as const;
/** Not "slow", which is also how a long poll ends. */
const OUTAGES: Cause[] = ["unreachable", "cut", "down", "garbled"];
