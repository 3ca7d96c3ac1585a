/** What a boot page offers the shims in the frames beneath it. They share an origin, so this guards nothing. */

import type { SocketHead } from "../src/apps/messages";
import type { PortStream } from "../src/apps/port-stream";

export interface Bridge {
  /** The frame that holds the app. */
  frame: HTMLIFrameElement;
  readCookies(path: string): string;
  writeCookie(path: string, cookie: string): void;
  /** The port stream belongs to the boot page, so that it can still be closed by a page that is going away. */
  openSocket(head: SocketHead): PortStream;
  /** Tells the person why something did not happen. */
  notify(text: string): void;
  /** Has wicket offer a `tel:` or `mailto:` link to the person. */
  offerContact(url: string): void;
  /** The app's frame has a new document. */
  onPage(): void;
  /** The address in the app's frame, or none for a form's result, which only a POST can bring back. */
  onRoute(route: string | undefined): void;
  /** The person has entered something that a reload would lose. */
  onEdit(): void;
  /** `isPosting` is asked later, when the app's listeners have had their chance to cancel or change the submission. */
  onSubmit(form: HTMLFormElement, isPosting: () => boolean): void;
  /** Calls `retry` when it is time for a page that failed to be tried again. */
  scheduleRetry(retry: () => void): void;
}

export const BRIDGE = Symbol.for("wicket.bridge");

export type Bridged = Window & { [BRIDGE]?: Bridge };
