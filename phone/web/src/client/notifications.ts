/** Keeps one Web Push subscription alive, and each host informed of it that may notify. */

import type { ListedApp, Subscription } from "../generated/protocol";
import { fromBase64Url, toBase64Url } from "../protocol/bytes";
import { withNotifications } from "../shell/contract";
import { registration } from "../shell/registration";
import type { Host } from "./host";
import { loadSettings, type PushSettings, saveSettings, withNewKey } from "./push-settings";
import { reactive } from "./reactive";

export class Notifications {
  /** Set while they are on. */
  settings = loadSettings();
  /** Why this browser has no subscription, although one is wanted. */
  problem?: "blocked" | "failed";
  #work: Promise<void> = Promise.resolve();
  #renewals = 0;
  readonly #seen = new WeakMap<Host, string>();

  constructor(private readonly allHosts: () => Host[]) {
    reactive<Notifications>(this, "settings", "problem");
  }

  /** Safari on iOS has none of this outside an installed app. */
  get arePossible(): boolean {
    return "Notification" in globalThis && "PushManager" in globalThis && "serviceWorker" in navigator;
  }

  /** Whether they are on, and yet may not arrive from some host. */
  get areTroubled(): boolean {
    const fails = ({ push }: Host): boolean => ["unknown_service", "failed", "gone"].includes(push?.kind ?? "");
    return this.settings !== undefined && (this.problem !== undefined || this.#hosts().some(fails));
  }

  /** Call it straight from a tap. */
  async turnOn(): Promise<void> {
    const permission = await Notification.requestPermission();
    await this.#enqueue(async () => {
      if (permission !== "granted") this.problem = "blocked";
      else this.#keep(await withNewKey());
    });
    if (permission === "granted") await this.#enqueue(() => this.#tell(this.#hosts()));
  }

  turnOff(): Promise<void> {
    return this.#enqueue(async () => {
      this.problem = undefined;
      this.#keep(undefined);
      await this.#tell(this.#hosts());
      // This also ends it for the hosts that are asleep.
      await this.#unsubscribe();
    });
  }

  isOnFor(host: Host, { id }: ListedApp): boolean {
    return appsOf(host, this.settings).includes(id);
  }

  /** Lets a mini app notify, or stops that. Call it straight from a tap. */
  async setFor(host: Host, { id }: ListedApp, isOn: boolean): Promise<void> {
    if (isOn && (!this.settings || Notification.permission !== "granted")) await this.turnOn();
    const { settings } = this;
    if (!settings) return;
    const others = appsOf(host, settings).filter((other) => other !== id);
    this.#keep({ ...settings, apps: { ...settings.apps, [host.id]: isOn ? [...others, id] : others } });
    if (this.#hosts().includes(host)) return this.#enqueue(() => this.#tell([host]));
    host.request({ kind: "subscribe", subscription: null });
    this.onHostsChanged();
  }

  change(changes: Partial<Pick<PushSettings, "showsCommand" | "delay" | "muted">>): void {
    if (this.settings) this.#keep({ ...this.settings, ...changes });
    void this.#enqueue(() => this.#tell(this.#hosts()));
  }

  test(): void {
    for (const host of this.#hosts().filter(({ isOwn }) => isOwn)) {
      host.push = undefined;
      host.request({ kind: "test_push" });
    }
  }

  /** At each connection, since a browser can drop a subscription without a word. */
  onOnline(host: Host): void {
    if (!this.#hosts().includes(host)) return;
    void this.#enqueue(() => this.#tell([host]));
  }

  /** A host has found that the push service no longer knows the subscription. */
  onGone(): void {
    if (this.#renewals++ >= MAX_RENEWALS) return;
    void this.#enqueue(async () => {
      await this.#unsubscribe();
      await this.#tell(this.#hosts());
    });
  }

  /** A host that is no longer this phone's must not keep the means to put text on its lock screen. */
  onHostsChanged(): void {
    void this.#enqueue(async () => {
      const { settings } = this;
      const hosts = this.#hosts();
      if (!settings || (hosts.length > 0 && settings.toldHosts.every((id) => hosts.some((host) => host.id === id))))
        return;
      await this.#unsubscribe();
      this.#keep(hosts.length > 0 ? await withNewKey(settings) : undefined);
      await this.#tell(this.#hosts());
    });
  }

  /** The person has touched the inbox, and so needs no notification of what is in it. */
  noteSeen(): void {
    for (const host of this.settings ? this.#hosts() : []) {
      const newest = [...host.waiting.keys()].at(-1);
      if (!newest || this.#seen.get(host) === newest) continue;
      this.#seen.set(host, newest);
      host.request({ kind: "seen", prompt: newest });
    }
  }

  /** Brings the badge, and the notifications on show, in line with the inbox. */
  async showWaiting(): Promise<void> {
    const hosts = this.allHosts();
    await navigator.setAppBadge?.(hosts.reduce((sum, host) => sum + host.waiting.size, 0)).catch(() => undefined);
    const registered = this.settings && (await registration());
    for (const shown of registered ? await withNotifications(() => registered.getNotifications()) : []) {
      // Judged only now, since a prompt and its notification may have come meanwhile.
      const host = hosts.find(({ id }) => id === shown.tag);
      if (host?.status.is === "online" && host.waiting.size === 0) shown.close();
    }
  }

  /** Someone else's computer gets the means to notify only while one of its apps may. */
  #hosts(): Host[] {
    return this.allHosts().filter((host) => host.isOwn || appsOf(host, this.settings).length > 0);
  }

  async #tell(hosts: Host[]): Promise<void> {
    // Another tab may have changed them.
    this.settings = loadSettings();
    const given = this.settings;
    const address = given && (await this.#subscribe(given));
    for (const host of hosts.filter(({ status }) => status.is === "online")) {
      // The person may have changed them while the browser subscribed.
      const { settings } = this;
      if (address && settings) this.#keep({ ...settings, toldHosts: [...new Set([...settings.toldHosts, host.id])] });
      const subscription = address && settings ? { ...address, ...choicesFor(host, settings) } : null;
      host.request({ kind: "subscribe", subscription });
    }
  }

  async #subscribe({ vapid }: PushSettings): Promise<Omit<Subscription, keyof Choices> | undefined> {
    this.problem = Notification.permission === "granted" ? undefined : "blocked";
    if (this.problem) return undefined;
    const registered = await registration();
    if (!registered) throw new Error("no worker");
    const earlier = await registered.pushManager.getSubscription();
    const key = earlier?.options.applicationServerKey;
    if (earlier && (!key || toBase64Url(new Uint8Array(key)) !== vapid.point)) await earlier.unsubscribe();
    const options = { userVisibleOnly: true, applicationServerKey: fromBase64Url(vapid.point) };
    const { endpoint = "", keys: { p256dh = "", auth = "" } = {} } = (
      await registered.pushManager.subscribe(options)
    ).toJSON();
    return { endpoint, p256dh, auth, vapid: vapid.secret, web_url: registered.scope };
  }

  async #unsubscribe(): Promise<void> {
    await (await (await registration())?.pushManager.getSubscription())?.unsubscribe();
  }

  #keep(settings?: PushSettings): void {
    saveSettings(settings);
    this.settings = settings;
  }

  /** One step at a time, so that two hosts coming online do not subscribe against each other. */
  #enqueue(step: () => Promise<void>): Promise<void> {
    if (!this.arePossible) return this.#work;
    const fail = (): void => {
      if (this.settings) this.problem = "failed";
    };
    this.#work = this.#work.then(step).catch(fail);
    return this.#work;
  }
}

type Choices = Pick<Subscription, "shows_command" | "delay" | "muted" | "apps">;

function choicesFor(host: Host, settings: PushSettings): Choices {
  const { showsCommand, delay, muted } = settings;
  return { shows_command: showsCommand, delay, muted: muted[host.id] ?? [], apps: appsOf(host, settings) };
}

/** Those that may notify, and that this phone still has. */
function appsOf(host: Host, settings?: PushSettings): string[] {
  return (settings?.apps[host.id] ?? []).filter((id) => host.known.apps.some((app) => app.id === id));
}

/** For each load of the page. A browser may hand the same dead subscription out again. */
const MAX_RENEWALS = 2;
