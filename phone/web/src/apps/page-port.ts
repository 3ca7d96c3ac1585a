/** wicket's end of the port on which a boot page tells of the app's page. Nothing on it is trusted. */

import * as v from "valibot";
import { type Contact, parseContact } from "./contact";
import { fromPage, type StorageItems, type ToPage } from "./page-messages";

export interface PageListener {
  onRoute(route: string): void;
  /** Gets nothing for a link that wicket will not follow. */
  onContact(contact: Contact | undefined): void;
  onStorage(items: StorageItems): void;
  /** The app's frame was told to go back, and did not. */
  onBackDeclined(): void;
}

/** Gives a function that sends on the port. */
export function servePage(port: MessagePort, listener: PageListener, closing: AbortSignal): (message: ToPage) => void {
  // An app must not move wicket's history unasked.
  let awaitsBack = false;
  port.onmessage = ({ data }: MessageEvent<unknown>) => {
    const parsed = v.safeParse(fromPage, data, { abortEarly: true });
    if (!parsed.success) return;
    const message = parsed.output;
    switch (message.kind) {
      case "route":
        return listener.onRoute(message.route);
      case "contact":
        return listener.onContact(parseContact(message.url));
      case "storage":
        return listener.onStorage(message.items);
      case "back":
        if (awaitsBack && !message.went) listener.onBackDeclined();
        awaitsBack = false;
    }
  };
  closing.addEventListener("abort", () => port.close());
  return (message) => {
    awaitsBack ||= message === "back";
    port.postMessage(message);
  };
}
