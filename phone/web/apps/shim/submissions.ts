/** Tells the boot page of each form that is submitted, so that the worker can tell a new POST from a repeat. */

import type { Bridge } from "../bridge";
import { before } from "./before";

export function watchSubmissions(bridge: Bridge): void {
  function onSubmit(event: Event): void {
    const { target: form, submitter } = event as SubmitEvent;
    if (!(form instanceof HTMLFormElement)) return;
    bridge.onSubmit(form, () => !event.defaultPrevented && isPost(form, submitter));
  }

  addEventListener("submit", onSubmit, true);
  before(HTMLFormElement.prototype, "submit", (form) => {
    const wasPost = isPost(form);
    bridge.onSubmit(form, () => wasPost);
  });
  // A submit event does not leave its shadow tree.
  Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
    apply(attach, element, given) {
      const root: ShadowRoot = Reflect.apply(attach, element, given);
      root.addEventListener("submit", onSubmit, true);
      return root;
    },
  });
}

/** By the attribute, since a field named "method" hides the property. */
function isPost(form: HTMLFormElement, submitter?: HTMLElement | null): boolean {
  return (submitter?.getAttribute("formmethod") ?? form.getAttribute("method"))?.toLowerCase() === "post";
}
