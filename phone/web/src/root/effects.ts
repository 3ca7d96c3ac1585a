/** What follows the phone's state on every screen: the title, the badge, signs of use, and downloads for later use. */

import { computed } from "@preact/signals";
import type { Phone } from "../client/phone";
import { loadScreens, onScreens } from "./LazyScreen";

export function startEffects(phone: Phone): void {
  watch(
    () => phone.inbox().length,
    (waiting) => {
      document.title = waiting ? `(${waiting}) wicket` : "wicket";
    },
  );
  watch(
    () => phone.ownHosts.map((host) => `${host.status.is} ${host.waiting.size}`).join(),
    () => void phone.notifications.showWaiting().catch(console.error),
  );
  prefetch(phone);
  onScreens((screens) => screens.reviewCopies(phone));
  reportUse(phone);
}

/** A person who uses the app is most likely not at the desk. */
function reportUse(phone: Phone): void {
  const report = ({ target }: Event): void => {
    // The switch would turn on under the finger, and the tap would then turn it off.
    if (target instanceof Element && target.closest(".away")) return;
    for (const host of phone.ownHosts) host.noteUse();
  };
  for (const type of ["pointerdown", "keydown"]) addEventListener(type, report, { capture: true });
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) for (const host of phone.hosts) host.isAtDesk = false;
  });
}

/**
 * By the time that a screen is opened, the server may be gone or have a newer version. So a paired phone fetches the
 * other screens, and the worker keeps them, as soon as it is used for more than pairing.
 */
function prefetch(phone: Phone): void {
  const fetchIfPaired = (): void => void (phone.hosts.length > 0 && loadScreens());
  fetchIfPaired();
  document.addEventListener("visibilitychange", fetchIfPaired);
  const hasRuns = (): boolean => phone.hosts.some((host) => host.activity.runs?.size);
  watch(
    () => phone.isGuest || phone.inbox().length > 0 || hasRuns(),
    (isInUse) => isInUse && fetchIfPaired(),
  );
  watch(
    () => phone.hosts.some((host) => host.known.apps.length > 0),
    (hasTiles) => void (hasTiles && loadScreens().then((screens) => screens?.loadAppFrame())),
  );
}

/** Calls `listener` at the start and after each change, once the code that made the change has returned. */
function watch<T>(read: () => T, listener: (value: T) => void): void {
  const value = computed(read);
  value.subscribe(() => queueMicrotask(() => listener(value.value)));
}
