import { expect, onTestFinished } from "vitest";
import { newPhone } from "./browser";

export const OWNERS_WORDS =
  /agent|prompt|fleet|\bhosts?\b|relay|iroh|wasm|device|inbox|revoke|\bruns?\b|history|waiting|owner|laptop|server|grandpa|budget/i;

/** A phone on which an owner's word fails the test, even if it is in the page for less than a frame. */
export async function watchedPhone() {
  const page = await newPhone();
  const shown = new Set<string>();
  await page.exposeFunction("noteShown", (text: string) => void shown.add(text));
  await page.addInitScript(() => {
    if (window !== top) return;
    const note = () => {
      const parts = [...document.querySelectorAll("title, #app *")];
      const texts = parts.flatMap((part) => [part.textContent, part.ariaLabel, part.getAttribute("placeholder")]);
      Reflect.get(window, "noteShown")(texts.filter(Boolean).join("\n"));
    };
    new MutationObserver(note).observe(document, { subtree: true, childList: true, characterData: true });
  });
  onTestFinished(() => {
    expect([...shown].join()).toContain("Your apps");
    expect([...shown].filter((text) => OWNERS_WORDS.test(text))).toEqual([]);
  });
  return page;
}
