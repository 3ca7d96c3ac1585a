/**
 * Keeps a form from being sent twice. After Back, Forward or a reload, a browser may repeat a frame's POST without
 * asking, and not every browser marks the repeat. So a POST goes through only if a page has just submitted a form.
 */

import type { HeldForm } from "../worker-notes";
import { type Body, KEPT_MS, toBody, withoutFragment } from "./body";
import { askBoots, tellBoot } from "./boot-page";
import { HELD_FIELD, lostFormPage, repeatedFormPage } from "./pages";

export interface Outgoing {
  headers: [string, string][];
  body: Body;
}

/** The headers of each form that a 307 or 308 has just sent on, by its next address. */
const redirected = new Map<string, Outgoing["headers"]>();

export function isForm({ mode, method }: Request): boolean {
  return mode === "navigate" && method !== "GET";
}

/** Resolves to what may be sent, or to a page that asks the person first. */
export async function admitForm(request: Request, given: Outgoing): Promise<Outgoing | Response> {
  const url = withoutFragment(request.url);
  const firstHeaders = redirected.get(url);
  redirected.delete(url);
  const isNew = !isMarkedAsRepeat(request) && (firstHeaders || (await askBoots({ note: "was_submitted" })));

  const id = await heldId(given.body);
  if (!id && isNew) return { headers: firstHeaders ?? given.headers, body: given.body };
  // A browser may repeat a POST without its body.
  if (!id) return given.body.size > 0 ? repeatedFormPage(await holdForm(given)) : lostFormPage();

  const held = await askBoots<HeldForm>({ note: "get_form", id });
  if (!held) return lostFormPage();
  if (!isNew) return repeatedFormPage(id);
  return { headers: firstHeaders ?? held.headers, body: toBody(held.body) };
}

/** Lets the browser follow a redirect that keeps the method. */
export function admitRedirect({ status, headers }: Response, sent: Outgoing["headers"]): void {
  const next = headers.get("location");
  if (!next || ![307, 308].includes(status)) return;
  const url = withoutFragment(next);
  redirected.set(url, sent);
  setTimeout(() => redirected.get(url) === sent && redirected.delete(url), KEPT_MS);
}

/** Resolves to the id by which one of the worker's pages can send the form. */
export async function holdForm({ headers, body }: Outgoing): Promise<string> {
  const id = crypto.randomUUID();
  await tellBoot({ note: "hold_form", id, form: { headers, body: body.whole } });
  return id;
}

function isMarkedAsRepeat(request: Request & { isHistoryNavigation?: boolean; isReloadNavigation?: boolean }): boolean {
  return request.isHistoryNavigation === true || request.isReloadNavigation === true;
}

/** The id in a body that came from one of the worker's pages. */
async function heldId(body: Body): Promise<string | undefined> {
  if (body.size !== `${HELD_FIELD}=`.length + ID_LENGTH) return undefined;
  const [name, id = ""] = new TextDecoder().decode(await body.read(0, body.size)).split("=");
  return name === HELD_FIELD && /^[\da-f-]+$/.test(id) ? id : undefined;
}

const ID_LENGTH = 36;
