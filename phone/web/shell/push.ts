/** Shows what a host pushes, and opens its prompt on a tap. */

import * as v from "valibot";
import { type FromWorker, promptIn } from "../src/shell/contract";

declare const self: ServiceWorkerGlobalScope;

/** It always shows something, since Safari ends the subscriptions of a worker that does not. */
export async function onPush(event: PushEvent): Promise<void> {
  const { title, body, navigate, data } = read(event);
  const tag = data.count === null ? "test" : data.host;
  const shown = await self.registration.getNotifications().catch(() => []);
  const [replaced, others] = [shown.filter((it) => it.tag === tag), shown.filter((it) => it.tag !== tag)];
  // Only the prompt's id is taken from the address, so that a notification leads nowhere else.
  const own = { prompt: promptIn(navigate), count: data.count ?? 0 };
  const options = { body, tag, data: own, icon: "icon-192.png", renotify: true };
  // iOS replaces nothing by its tag.
  for (const earlier of replaced) earlier.close();
  await self.registration.showNotification(title, options);
  const count = others.reduce((sum, it) => sum + (Number(it.data?.count) || 0), own.count);
  if (count > 0) await self.navigator.setAppBadge?.(count).catch(() => undefined);
}

/** An open page is only told, since loading it anew could lose what the person has typed. */
export async function onTap({ notification }: NotificationEvent): Promise<void> {
  notification.close();
  const { scope } = self.registration;
  const prompt: string | undefined = notification.data?.prompt;
  const [page] = await self.clients.matchAll({ type: "window" });
  if (!page) return void (await self.clients.openWindow(prompt ? `${scope}#prompt=${prompt}` : scope));
  page.postMessage({ kind: "open", prompt } satisfies FromWorker);
  await page.focus().catch(() => undefined);
}

function read(event: PushEvent): v.InferOutput<typeof pushed> {
  try {
    // Safari has parsed a declarative message already.
    return v.parse(
      pushed,
      "notification" in event && event.notification ? event.notification : event.data?.json().notification,
    );
  } catch {
    return { title: "Something may be waiting", body: "", navigate: "", data: { host: "unknown", count: 0 } };
  }
}

const pushed = v.object({
  title: v.string(),
  body: v.string(),
  navigate: v.string(),
  data: v.object({ host: v.pipe(v.string(), v.nonEmpty()), count: v.nullable(v.number()) }),
});
