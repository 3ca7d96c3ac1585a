/** The frame that holds the app: where it starts, where it is, and reloading it. */

import { canGoBack } from "../can-go-back";
import { START_PATH, START_TITLE } from "../page-kind";

export class AppFrame {
  readonly element = document.createElement("iframe");
  /** Set once the worker has taken a request of the app's. */
  isRunning = false;
  /** Whether the frame shows a form's result. */
  isResult = false;
  /** The last address that a GET can bring back. */
  route: string;

  constructor(title: string, route: string) {
    this.element.title = title;
    this.route = route;
  }

  start(onNoWorker: () => void): void {
    const { element } = this;
    let reloads = MAX_RELOADS;
    element.onload = () => {
      if (this.isRunning) return;
      const page = element.contentDocument;
      if (page?.title === START_TITLE) this.#goToRoute();
      // WebKit may bring back the page of an app that was open a moment ago, past the worker. A reload asks the worker.
      else if (page && reloads-- > 0) page.location.reload();
      else onNoWorker();
    };
    // Without a worker, a route would go to whoever serves the pool. So the worker first shows that it is there.
    element.src = this.route === "/" ? "/" : START_PATH;
    document.body.append(element);
  }

  /**
   * Goes back, if the frame is known to have an earlier page. Otherwise wicket's page has to. That would also do
   * here, but Chromium does not let it go back to a form's result.
   */
  goBack(): boolean {
    const page = this.element.contentDocument?.defaultView;
    if (!page || !canGoBack(page)) return false;
    page.history.back();
    return true;
  }

  /** It never repeats a POST: a form's result gives way to the page before it. */
  reload(): void {
    const page = this.element.contentDocument;
    if (page && !this.isResult) page.location.reload();
    else this.#goToRoute();
  }

  #goToRoute(): void {
    const page = this.element.contentDocument;
    const url = new URL(location.origin + this.route);
    // From the same address, one with a fragment would only scroll.
    if (page?.location.pathname === url.pathname) url.hash = "";
    this.element.contentWindow?.location.replace(url);
  }
}

const MAX_RELOADS = 2;
