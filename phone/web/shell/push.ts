/** Shows what a host pushes, and opens its prompt or its mini app on a tap. */

import * as v from "valibot";
import { appIn, type FromWorker, promptIn, withNotifications } from "../src/shell/contract";

declare const self: ServiceWorkerGlobalScope;

/** It always shows something, since Safari ends the subscriptions of a worker that does not. */
export function onPush(event: PushEvent): Promise<void> {
  return withNotifications(() => show(event));
}

async function show(event: PushEvent): Promise<void> {
  const { title, body, navigate, data } = read(event);
  const app = appIn(navigate);
  const tag = app ?? (data.count === null ? "test" : data.host);
  const shown = await self.registration.getNotifications().catch(() => []);
  const [replaced, others] = [shown.filter((it) => it.tag === tag), shown.filter((it) => it.tag !== tag)];
  // Only the prompt's id or the app's name is taken from the address, so that a notification leads nowhere else.
  const own = { prompt: promptIn(navigate), app, count: data.count ?? 0 };
  const options = { body, tag, data: own, icon: "icon-192.png", renotify: true };
  // iOS replaces nothing by its tag.
  for (const earlier of replaced) earlier.close();
  const count = others.reduce((sum, it) => sum + (Number(it.data?.count) || 0), own.count);
  await Promise.all([
    // Safari lets only a notification with an address replace a declarative one.
    self.registration.showNotification(title, {
      ...options,
      ...(parsed(event) ? { navigate: addressOf(own) } : {}),
    }),
    count > 0 && self.navigator.setAppBadge?.(count).catch(() => undefined),
  ]);
}

/** An open page is only told, since loading it anew could lose what the person has typed. */
export async function onTap({ notification }: NotificationEvent): Promise<void> {
  notification.close();
  const { prompt, app }: Subject = notification.data ?? {};
  const [page] = await self.clients.matchAll({ type: "window" });
  if (!page) return void (await self.clients.openWindow(addressOf({ prompt, app })));
  page.postMessage({ kind: "open", prompt, app } satisfies FromWorker);
  await page.focus().catch(() => undefined);
}

type Subject = Omit<FromWorker, "kind">;

function addressOf({ prompt, app = "" }: Subject): string {
  return self.registration.scope + (prompt ? `#prompt=${prompt}` : app);
}

/** Only a browser that knows declarative messages has this. */
function parsed(event: PushEvent): unknown {
  return "notification" in event ? event.notification : undefined;
}

function read(event: PushEvent): v.InferOutput<typeof pushed> {
  try {
    return v.parse(pushed, parsed(event) ?? event.data?.json().notification);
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
