/** The header by which a shim names a request, so that it can tell the worker to cancel it. */
export const REQUEST_TAG = "wicket-request";
