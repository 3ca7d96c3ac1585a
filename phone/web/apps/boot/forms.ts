/** What the worker needs to know about forms: which were just submitted, and which wait to be sent again. */

import type { HeldForm } from "../worker-notes";

export class Forms {
  readonly #submitted = new Map<HTMLFormElement, { isPosting(): boolean; at: number }>();
  readonly #held = new Map<string, HeldForm>();

  onSubmit(form: HTMLFormElement, isPosting: () => boolean): void {
    this.#dropStale();
    this.#submitted.set(form, { isPosting, at: performance.now() });
  }

  /** True once for each form that a page has just posted. */
  takeSubmission(): boolean {
    this.#dropStale();
    for (const [form, { isPosting }] of this.#submitted) {
      this.#submitted.delete(form);
      if (isPosting()) return true;
    }
    return false;
  }

  /** A submission that never became a request must not vouch for a repeat on a later page. */
  forgetSubmissions(): void {
    this.#submitted.clear();
  }

  hold(id: string, form: HeldForm): void {
    this.#held.set(id, form);
    for (const old of [...this.#held.keys()].slice(0, -MAX_HELD_FORMS)) this.#held.delete(old);
  }

  held(id: string): HeldForm | undefined {
    return this.#held.get(id);
  }

  #dropStale(): void {
    for (const [form, { at }] of this.#submitted) {
      if (performance.now() - at > SUBMISSION_LIFETIME_MS) this.#submitted.delete(form);
    }
  }
}

/** The worker asks once it has gathered the form's files. After this long, the person is asked instead. */
const SUBMISSION_LIFETIME_MS = 30_000;
/** Each may hold a large file. */
const MAX_HELD_FORMS = 4;
