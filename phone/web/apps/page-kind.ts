/**
 * What the worker says of a page, in the `data-kind` of the shim's tag. An app's own page has none, unless it is a
 * form's result.
 */
export type PageKind = "result" | "hidden_referrer" | "retrying" | "problem" | "form_problem" | "photo" | "file";

/** The worker's empty page. A frame that shows it is known to be served by the worker. */
export const START_PATH = "/wicket-start.html";
export const START_TITLE = "wicket-start";
