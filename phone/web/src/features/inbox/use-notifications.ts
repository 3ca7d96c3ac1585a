/** Ties the screen to notifications: a tap on one opens its prompt. */

import { useEffect, useState } from "preact/hooks";
import type { Phone } from "../../client/phone";
import { replaceFragment } from "../../router";
import { type FromWorker, promptIn } from "../../shell/contract";
import type { ScrollTarget } from "./PromptList";

export function useNotifications(phone: Phone, showsInbox: boolean, openInbox: () => void): ScrollTarget | undefined {
  const [scrollTarget, setScrollTarget] = useState<ScrollTarget>();
  useEffect(() => {
    const open = (prompt?: string): void => {
      setScrollTarget(prompt ? { prompt, onFound: () => setScrollTarget(undefined) } : undefined);
      openInbox();
    };
    const takeFromAddress = (): void => {
      const prompt = promptIn(location.href);
      if (!prompt) return;
      replaceFragment("");
      open(prompt);
    };
    takeFromAddress();
    addEventListener("hashchange", takeFromAddress);
    navigator.serviceWorker?.addEventListener("message", ({ data }: MessageEvent<FromWorker | undefined>) => {
      if (data?.kind !== "open") return;
      if (data.app) location.hash = data.app;
      else open(data.prompt);
    });
  }, []);

  useEffect(() => {
    if (!showsInbox) return undefined;
    const stop = new AbortController();
    for (const type of ["pointerdown", "keydown"]) {
      addEventListener(type, () => phone.notifications.noteSeen(), { signal: stop.signal });
    }
    return () => stop.abort();
  }, [showsInbox]);
  return scrollTarget;
}
