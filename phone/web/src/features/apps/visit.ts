/**
 * One stay in an app, as the browser's history sees it. The app's pages are entries in the same history as wicket's
 * screens, so going back steps through them and then leaves the app. But once a frame is gone, its entries stay
 * behind and do nothing. A visit steps over those.
 */

import { type Entry, entry, type VisitMark } from "../../router";

export class Visit {
  #mark: VisitMark;
  #markTimes: number[] = [];
  #isClosing = false;
  #hasHadFrame = false;
  readonly #address = location.hash;
  readonly #ended = new AbortController();

  /** `showList` replaces the app's address, where the history has no screen to go back to. */
  constructor(private readonly showList: () => void) {
    const { from, visit } = entry();
    // A link of the app's own has no entry of wicket's before it, so Back would leave wicket.
    if (!visit && from === undefined) {
      history.replaceState({ isBeforeVisit: true } satisfies Entry, "");
      history.pushState(null, "");
    }
    this.#mark = visit ?? { id: crypto.randomUUID(), exit: history.length - 1, frames: 0 };
    // After a reload, or on coming back from another screen, earlier entries belong to a frame that is gone.
    if (visit) this.#addEntry();
    else this.#markEntry();
    addEventListener("popstate", () => this.#onTraversal(), { signal: this.#ended.signal });
  }

  /** It outlasts a reload. */
  get id(): string {
    return this.#mark.id;
  }

  /** Call before each frame is added to the page. */
  onFrame(): void {
    if (this.#hasHadFrame && !this.#isClosing) this.#addEntry();
    this.#hasHadFrame = true;
  }

  /** In WebKit, an entry that a frame adds lacks the state of wicket's page, and so has to be marked too. */
  onNavigation(): void {
    if (entry().visit || location.hash !== this.#address) return;
    this.#markTimes = this.#markTimes.filter((time) => performance.now() - time < MARK_PERIOD_MS);
    if (this.#markTimes.length >= MAX_MARKS) return;
    this.#markTimes.push(performance.now());
    this.#markEntry();
  }

  /** Returns to the screen that the app was opened from, past all of the app's entries. */
  close(): void {
    if (this.#isClosing) return;
    this.#isClosing = true;
    // A new entry drops those ahead, so the history's length then tells where this one is.
    history.pushState(history.state, "");
    history.go(Math.min(this.#mark.exit - history.length, -1));
    // A browser ignores a step that leads nowhere.
    const timer = setTimeout(this.showList, TRAVERSAL_TIMEOUT_MS);
    this.#ended.signal.addEventListener("abort", () => clearTimeout(timer));
  }

  end(): void {
    this.#ended.abort();
  }

  #onTraversal(): void {
    const { visit, isBeforeVisit } = entry();
    if (location.hash !== this.#address) this.end();
    // A history that is full drops its oldest entries, so closing can also end on one of the app's.
    else if (this.#isClosing || isBeforeVisit) this.showList();
    else if (visit && visit.frames < this.#mark.frames) this.close();
  }

  /** Going back from this entry is noticed, and closes the app. */
  #addEntry(): void {
    this.#mark = { ...this.#mark, frames: this.#mark.frames + 1 };
    history.pushState({ visit: this.#mark }, "");
  }

  #markEntry(): void {
    history.replaceState({ ...history.state, visit: this.#mark }, "");
  }
}

const TRAVERSAL_TIMEOUT_MS = 2000;
/** Safari refuses a page's changes to the history after 100 in this time, and an app must not use them all up. */
const MARK_PERIOD_MS = 30_000;
const MAX_MARKS = 50;
