/** What a worker tells or asks a boot page, besides the requests that it passes on. */

/** A form that was not sent, or got no answer. The boot page holds it, since a browser may stop the worker. */
export interface HeldForm {
  headers: [string, string][];
  body: Blob | ArrayBuffer;
}

export type WorkerNote =
  /** Answered with whether a page has just submitted a form. Each submission is confirmed once. */
  | { note: "was_submitted" }
  | { note: "hold_form"; id: string; form: HeldForm }
  /** Answered with the `HeldForm`, if the boot page still has it. */
  | { note: "get_form"; id: string }
  | { note: "read_failed"; target: string }
  | { note: "write_failed" }
  | { note: "view_only" };

/** The header by which the host labels its own failure pages. */
export const PROBLEM_HEADER = "wicket-problem";
