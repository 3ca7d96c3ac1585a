/** The whole app's state: its hosts, one inbox and one list of apps across them, and what ended lately. */

import { computed, signal } from "@preact/signals";
import { wipeCopies } from "../apps/offline/database";
import { forgetApps, isDevServer } from "../apps/pool";
import type { ListedApp, ListedDevice, Outcome, Signed } from "../generated/protocol";
import { toBase64Url } from "../protocol/bytes";
import type { Link } from "../protocol/code";
import { relaysOf, routesOf } from "../protocol/routes";
import { resolveFleetLabel } from "../protocol/rules";
import * as schemas from "../protocol/schemas";
import { isSameKey } from "./device-key";
import { Host, type HostEvents, type Waiting } from "./host";
import { introductions } from "./introductions";
import { type Departure, Keyring, type KnownHost } from "./keyring";
import { LastKnown, type Snapshot } from "./last-known";
import { Notifications } from "./notifications";
import { lastName, rememberName } from "./own-name";
import { type Paired, pair } from "./pair";
import { attempt, Persistence } from "./persistence";
import { reactive } from "./reactive";
import { Revocations } from "./revocations";
import { openAhead } from "./transport/relay-socket";

export interface Ended {
  waiting: Waiting;
  outcome: Outcome;
  /** Whether this page's answer is the one that counted. */
  own: boolean;
  /** Set where a denial came after the call had been allowed at the desk. */
  ranAnyway?: boolean;
}

export interface Tile {
  host: Host;
  app: ListedApp;
}

export class Phone {
  hosts: Host[] = [];
  /** The latest first. */
  recent: Ended[] = [];
  /** Set once a host has revoked this device, or it has signed out. */
  revoked?: {
    how: Departure;
    /** The host's name, until the page is loaded again. */
    by?: string;
    /** Set if the browser would not erase the key. */
    isKeyKept?: boolean;
  };
  /** The name of a host that was forgotten because it was unlinked. */
  unlinked?: string;
  readonly revocations: Revocations;
  readonly persistence = new Persistence();
  readonly notifications = new Notifications(() => this.hosts);
  /** Grows whenever prompts may have moved on the screen. */
  shifts = 0;

  /** The hosts that a sign-out from this page is waiting for. */
  readonly #leaving = new Set<Host>();
  readonly #wasGuest = signal(false);
  readonly #lastName = signal(lastName());
  readonly #ownHosts = computed(() => this.hosts.filter((host) => host.isOwn));
  readonly #isGuest = computed(() => (this.hosts.length > 0 ? this.ownHosts.length === 0 : this.#wasGuest.value));
  readonly #inbox = computed(() =>
    this.hosts.flatMap((host) => [...host.waiting.values()]).sort((one, other) => one.arrival - other.arrival),
  );
  readonly #unsaved = new Set<Host>();

  private constructor(
    private readonly keyring: Keyring,
    private readonly lastKnown: LastKnown,
  ) {
    reactive<Phone>(this, "hosts", "recent", "revoked", "unlinked", "shifts");
    this.revocations = new Revocations(keyring, () => this.ownHosts);
  }

  static async open(): Promise<Phone> {
    const phone = new Phone(new Keyring(), new LastKnown());
    const known = await phone.keyring.hosts(connectAhead);
    const how = known.length === 0 && (await phone.keyring.departure());
    if (how) phone.revoked = { how };
    phone.#wasGuest.value = await phone.keyring.wasGuest();
    const own = known.filter((host) => host.role === "owner");
    const snapshots = await phone.lastKnown.load(own.map((host) => host.card.id));
    for (const host of known) phone.#add(host, snapshots.get(host.card.id));
    // A wipe may have been cut short when the page closed.
    const isKnown = (id: string): boolean => known.some((host) => host.card.id === id);
    forgetApps(isKnown).catch(console.error);
    wipeCopies(isKnown);
    phone.notifications.onHostsChanged();
    await phone.revocations.resume();
    return phone;
  }

  /** The hosts that have to do with prompts, runs and devices. The others share only apps. */
  get ownHosts(): Host[] {
    return this.#ownHosts.value;
  }

  /** Whether none of the owner's screens and words may be shown. */
  get isGuest(): boolean {
    return this.#isGuest.value;
  }

  /** What the hosts call this phone, or last did. */
  get name(): string | undefined {
    return this.#lastName.value ?? this.devices().find((device) => this.is(device))?.name;
  }

  /** Sorted by title. An offline host contributes the apps that it last listed, and a refusing host none. */
  tiles(): Tile[] {
    return this.hosts
      .filter((host) => host.status.is !== "refused")
      .flatMap((host) => host.known.apps.map((app) => ({ host, app })))
      .sort((one, other) => one.app.title.localeCompare(other.app.title));
  }

  /** Oldest first. A new prompt always comes last. */
  inbox(): Waiting[] {
    return this.#inbox.value;
  }

  async pair(link: Link, name: string): Promise<Paired> {
    const paired = await pair(this.keyring, link, name);
    for (const known of paired.hosts) {
      const earlier = this.hosts.find((host) => host.id === known.card.id);
      if (earlier) this.#drop(earlier);
      // What one person's apps stored on this phone is not for the next.
      if (earlier && earlier.known.guest !== known.guest) forgetAppsOf(earlier);
      // A code shows only at the desk.
      this.#add(known).isAtDesk = true;
    }
    this.revoked = undefined;
    void this.persistence.ask();
    return paired;
  }

  /** This phone first, then the oldest. An offline host's last list is used, unless a linked host is online. */
  devices(): ListedDevice[] {
    const online = this.ownHosts.filter((host) => host.status.is === "online");
    const heard = this.ownHosts.filter((host) => online.includes(host) || !online.some((other) => host.trusts(other)));
    const listed = heard.flatMap((host) => host.known.devices).filter(({ key }) => !this.revocations.covers(key));
    listed.sort((one, other) => (one.last_seen ?? 0) - (other.last_seen ?? 0));
    const devices = [...new Map(listed.map((device) => [device.key, this.#corrected(device)])).values()];
    return devices.sort((one, other) => +this.is(other) - +this.is(one) || one.paired_at - other.paired_at);
  }

  is(device: ListedDevice): boolean {
    return this.hosts.some((host) => toBase64Url(host.known.key.publicKey) === device.key);
  }

  /** Asks for new lists, since a host sends none when only the time of a visit has changed. */
  refreshDevices(): void {
    for (const host of this.ownHosts) host.connection.send({ kind: "devices" });
  }

  /** Revokes this phone. It keeps only the hosts that could not be told. */
  async signOut(): Promise<void> {
    const hosts = this.hosts;
    for (const host of hosts) this.#leaving.add(host);
    const told = await Promise.all(hosts.map((host) => this.#tellOfSignOut(host)));
    for (const host of hosts) this.#leaving.delete(host);
    for (const host of hosts.filter((_, index) => told[index])) this.#depart(host, "unconfirmed");
  }

  /** Drops everything of this host's, and the hosts that it introduced. It does not revoke the device there. */
  async forget(host: Host): Promise<void> {
    if (!this.hosts.includes(host)) return;
    this.#wasGuest.value = this.isGuest;
    this.#drop(host);
    if (this.ownHosts.length === 0) this.revocations.clear();
    this.notifications.onHostsChanged();
    forgetAppsOf(host);
    const introduced = this.hosts.filter((other) => other.known.introducedBy === host.id);
    await Promise.all([
      this.keyring.noteGuest(this.#wasGuest.value),
      this.keyring.forget(host.known),
      ...introduced.map((other) => this.forget(other)),
    ]);
  }

  reconnect(): void {
    for (const host of this.hosts) host.connection.restart();
  }

  dismissNotices(): void {
    this.revoked = undefined;
    this.unlinked = undefined;
    this.shifts++;
  }

  /** Resolves to whether the host has the revocation, or a letter waits for it. It then tells its linked hosts. */
  async #tellOfSignOut(host: Host): Promise<boolean> {
    if (host.status.is === "refused") {
      this.#depart(host, "signed_out");
      return false;
    }
    const device = toBase64Url(host.known.key.publicKey);
    const mayHaveArrived = host.status.is === "online" || host.known.isSigningOut;
    await host.keep({ isSigningOut: true });
    host.connection.send({ kind: "revoke", device });
    // Only the host's own refusal confirms it, and that ends the channel.
    const [isMailed] = await Promise.all([this.revocations.write(host, [device]), host.connection.ending()]);
    if (!isMailed && !mayHaveArrived) await host.keep({ isSigningOut: false });
    return isMailed || !this.hosts.includes(host);
  }

  /** Forgets a host where this phone's key is revoked, with the linked hosts that it will tell. */
  #depart(teller: Host, why: Departure): void {
    const isTold = (host: Host): boolean => host.trusts(teller) && isSameKey(host.known.key, teller.known.key);
    const told = this.hosts.filter((host) => host === teller || (isTold(host) && !this.#leaving.has(host)));
    if (told.length === 0) return;
    const isAnyUnconfirmed = why === "signed_out" && (told.length > 1 || this.revoked?.how === "unconfirmed");
    const how = isAnyUnconfirmed ? "unconfirmed" : why;
    const revoked: Phone["revoked"] = { how, by: teller.known.card.name };
    this.revoked = revoked;
    // The reason is stored only for the last host. Otherwise it could later be shown for an unrelated unpairing.
    const isLast = this.hosts.every((host) => told.includes(host) || host.known.introducedBy);
    const noting = isLast ? this.keyring.noteDeparture(teller.id, how) : Promise.resolve(how);
    void Promise.allSettled([noting, ...told.map((host) => this.forget(host))]).then(([noted, ...forgotten]) => {
      const isKeyKept = forgotten.some(({ status }) => status === "rejected");
      const storedHow = noted.status === "fulfilled" ? noted.value : how;
      if (this.revoked === revoked) this.revoked = { ...revoked, how: storedHow, isKeyKept };
    });
  }

  /** Another host's old list must not credit this phone with fleets on a host that refuses it. */
  #corrected(device: ListedDevice): ListedDevice {
    const refusing = this.is(device) ? this.ownHosts.filter((host) => host.status.is === "refused") : [];
    const cards = this.ownHosts.map((host) => host.known.card);
    const isHeld = (label: string): boolean =>
      !refusing.some((host) => resolveFleetLabel(label, cards)?.hosts.includes(host.id));
    return { ...device, fleets: device.fleets.filter(isHeld) };
  }

  #add(known: KnownHost, snapshot?: Snapshot): Host {
    const host = new Host(known, this.#events);
    if (snapshot) host.restore(snapshot);
    this.hosts = [...this.hosts, host].sort((one, other) => one.known.card.name.localeCompare(other.known.card.name));
    host.connection.restart();
    return host;
  }

  #drop(host: Host): void {
    host.close();
    void this.lastKnown.wipe(host.id);
    this.hosts = this.hosts.filter((other) => other !== host);
    this.recent = this.recent.filter((ended) => ended.waiting.host !== host);
    this.shifts++;
  }

  /** A burst of prompts makes one write. */
  #save(host: Host): void {
    if (this.#unsaved.has(host)) return;
    this.#unsaved.add(host);
    setTimeout(() => {
      this.#unsaved.delete(host);
      const snapshot = this.hosts.includes(host) && host.snapshot();
      if (snapshot) void this.lastKnown.keep(host.id, snapshot);
    }, SAVE_AFTER_MS);
  }

  // If storage fails below, the host says the same again at the next connection.
  readonly #events: HostEvents = {
    settled: (host) => {
      if (host.isOwn && host.currentAt !== undefined) this.#save(host);
      else void this.lastKnown.wipe(host.id);
    },
    ended: (waiting, outcome, own) => {
      // A notice that its run has overtaken is no news, unless an answer to it came too late.
      const isNews = outcome.kind !== "outdated" || waiting.sending !== undefined;
      if (isNews) this.recent = [{ waiting, outcome, own }, ...this.recent].slice(0, MAX_RECENT);
      this.shifts++;
    },
    returned: (host, id) => {
      const lost = this.recent.find(({ waiting }) => waiting.host === host && waiting.prompt.id === id);
      if (!lost) return undefined;
      this.recent = this.recent.filter((ended) => ended !== lost);
      this.shifts++;
      return lost.outcome.kind === "unknown" ? lost.waiting : undefined;
    },
    corrected: (host, id, outcome) => {
      const wrong = this.recent.find(({ waiting }) => waiting.host === host && waiting.prompt.id === id);
      if (wrong?.outcome.kind !== "answered" || outcome.kind !== "desk") return;
      const right = { waiting: wrong.waiting, outcome, own: false, ranAnyway: true };
      this.recent = [right, ...this.recent.filter((ended) => ended !== wrong)];
    },
    recordChanged: (host, what) => this.keyring.update(host.id, what).catch(() => false),
    online: (host) => {
      if (host.isOwn) this.revocations.resendTo(host);
      this.notifications.onOnline(host);
    },
    pushGone: () => this.notifications.onGone(),
    listed: (host) => {
      if (!host.isOwn) this.notifications.onHostsChanged();
      // Read now, so that sharing an app again cannot cancel a wipe that is still under way.
      const { apps } = host.known;
      forgetAppsOf(host, (app) => isDevServer(app) || apps.some((listed) => listed.id === app));
      if (host.welcome && (host.isOwn || this.isGuest)) {
        this.#lastName.value = host.welcome.name;
        rememberName(host.welcome.name);
      }
    },
    introduced: (teller, cards) => {
      const pinned = this.hosts.map((host) => host.known);
      const { pin, forget } = introductions(teller.known, cards, pinned);
      const forgotten = Promise.all(
        this.hosts.filter((host) => forget.includes(host.known)).map((it) => this.forget(it)),
      );
      forgotten.catch(console.error);
      for (const { signed, known } of pin) {
        // A host that is introduced anew, with a new key, is also among the forgotten.
        forgotten.then(() => this.keyring.introduce(signed, known)).catch(console.error);
        this.#add(known);
      }
    },
    reported: (host, device, fleets) => this.revocations.onReport(host, device, fleets),
    aftermathReceived: (host, device, aftermath) => this.revocations.onAftermath(host, device, aftermath),
    unlinked: (teller, ids) => {
      for (const host of this.hosts.filter((host) => ids.includes(host.id) && host.trusts(teller))) {
        this.unlinked = host.known.card.name;
        this.forget(host).catch(console.error);
      }
    },
    revoked: (teller) => {
      if (!this.hosts.includes(teller)) return;
      // A guest does not know of introduced hosts, so this one goes silently. The paired host sends its own refusal.
      if (teller.known.introducedBy) return void this.forget(teller).catch(console.error);
      this.#depart(teller, teller.known.isSigningOut || this.#leaving.has(teller) ? "signed_out" : "revoked");
    },
  };
}

/** On a slow phone, checking the cards and starting the handshakes takes a good part of the time that a socket needs. */
function connectAhead({ body }: Signed): void {
  attempt(() => {
    const [relay] = relaysOf(routesOf(schemas.parseJson(schemas.card, body)));
    if (relay) openAhead(relay);
  });
}

/** Wipes what this host's apps have stored on the phone, except for those that are kept. */
function forgetAppsOf(host: Host, isKept?: (app: string) => boolean): void {
  forgetApps((id, app) => id !== host.id || !!isKept?.(app)).catch(console.error);
  // A single app's copy goes in `apps/offline/review.ts`, which tells the person of any change that is lost with it.
  if (!isKept) wipeCopies((id) => id !== host.id);
}

const MAX_RECENT = 4;
/** Short, since a phone may freeze the page just after an answer. */
const SAVE_AFTER_MS = 100;
