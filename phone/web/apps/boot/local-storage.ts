/** Has wicket keep a copy of the app's `localStorage`. WebKit holds a frame's in memory only. */

import { fitsStorage, type StorageItems } from "../../src/apps/page-messages";

/** Puts the copy back if the browser has nothing. Whatever the browser still has is at least as new. */
export function restoreStorage(copy: StorageItems): void {
  if (localStorage.length > 0) return;
  try {
    for (const [key, value] of copy) localStorage.setItem(key, value);
  } catch (error) {
    // Half of an app's items could be worse than none.
    localStorage.clear();
    throw error;
  }
}

/** Calls `keep` now and after each change. */
export function watchStorage(keep: (items: StorageItems) => void): void {
  let isResting = false;
  let hasChanged = false;

  function send(): void {
    hasChanged = isResting;
    if (isResting) return;
    isResting = true;
    setTimeout(() => {
      isResting = false;
      if (hasChanged) send();
    }, REST_MS);
    const items = read();
    const fits = fitsStorage(items);
    if (!fits) console.warn("This app's localStorage is too large for wicket to keep. An iPhone will lose it.");
    // An old copy would bring back what the app has since changed or removed.
    keep(fits ? items : []);
  }

  // The app's pages share this origin, so the browser reports their writes here.
  addEventListener("storage", ({ storageArea }) => storageArea === localStorage && send());
  send();
}

/** By index, since a key such as "length" is no property. */
function read(): StorageItems {
  const keys = Array.from({ length: localStorage.length }, (_, index) => localStorage.key(index) ?? "");
  return keys.map((key) => [key, localStorage.getItem(key) ?? ""]);
}

/** Makes one copy of a burst of writes. Shorter than the time from a tap in the app to one in wicket's bar. */
const REST_MS = 100;
