/** The whole app's state: its hosts, one inbox across them, and what ended lately. */

import type { ListedDevice, Outcome } from "../generated/protocol";
import { toBase64Url } from "../protocol/bytes";
import type { Link } from "../protocol/code";
import { isSameKey } from "./device-key";
import { Host, type HostEvents, type Waiting } from "./host";
import { Keyring, type KnownHost } from "./keyring";
import { type Paired, pair } from "./pair";
import { Revocations } from "./revocations";

export interface Ended {
  waiting: Waiting;
  outcome: Outcome;
  /** Whether this page's answer is the one that counted. */
  own: boolean;
  /** Set where a denial came after the call had been allowed at the desk. */
  ranAnyway?: boolean;
}

export class Phone {
  hosts: Host[] = [];
  /** The latest first. */
  recent: Ended[] = [];
  /** Set once a host has revoked this device. Its name is known only until the page is loaded again. */
  revoked?: { by?: string; byItself?: boolean };
  /** The name of a host that was forgotten because it was unlinked. */
  unlinked?: string;
  readonly revocations: Revocations;
  /** Grows whenever prompts may have moved on the screen. */
  shifts = 0;
  onChange?: () => void;

  #isSigningOut = false;

  private constructor(private readonly keyring: Keyring) {
    this.revocations = new Revocations(
      keyring,
      () => this.hosts,
      () => this.onChange?.(),
    );
  }

  static async open(): Promise<Phone> {
    const phone = new Phone(await Keyring.open());
    const known = await phone.keyring.hosts();
    if (known.length === 0 && (await phone.keyring.wasRevoked())) phone.revoked = {};
    for (const host of known) phone.#add(host);
    await phone.revocations.resume();
    return phone;
  }

  /** Oldest first. A new prompt always comes last. */
  inbox(): Waiting[] {
    return this.hosts.flatMap((host) => [...host.waiting.values()]).sort((one, other) => one.arrival - other.arrival);
  }

  async pair(link: Link, name: string): Promise<Paired> {
    const paired = await pair(this.keyring, link, name);
    for (const known of paired.hosts) {
      const earlier = this.hosts.find((host) => host.id === known.card.id);
      if (earlier) this.#drop(earlier);
      this.#add(known);
    }
    this.revoked = undefined;
    this.#isSigningOut = false;
    return paired;
  }

  /** This phone first, then the oldest. What a host last said stands in for it, unless a linked one is online. */
  devices(): ListedDevice[] {
    const online = this.hosts.filter((host) => host.status.is === "online");
    const heard = this.hosts.filter((host) => online.includes(host) || !online.some((other) => host.heeds(other)));
    const listed = heard.flatMap((host) => host.known.devices).filter(({ key }) => !this.revocations.covers(key));
    listed.sort((one, other) => (one.last_seen ?? 0) - (other.last_seen ?? 0));
    const devices = [...new Map(listed.map((device) => [device.key, device])).values()];
    return devices.sort((one, other) => +this.is(other) - +this.is(one) || one.paired_at - other.paired_at);
  }

  is(device: ListedDevice): boolean {
    return this.hosts.some((host) => toBase64Url(host.known.key.publicKey) === device.key);
  }

  /** Asks for new lists, since a host sends none when only the time of a visit has changed. */
  refreshDevices(): void {
    for (const host of this.hosts) host.connection.send({ kind: "devices" });
  }

  rename(device: ListedDevice, name: string): void {
    const knowing = this.hosts.filter((host) => host.known.devices.some(({ key }) => key === device.key));
    for (const host of knowing) host.connection.send({ kind: "rename", device: device.key, name });
  }

  /** Revokes this phone. It keeps only the hosts that could not be told. */
  async signOut(): Promise<void> {
    this.#isSigningOut = true;
    const tell = async (host: Host): Promise<void> => {
      const device = toBase64Url(host.known.key.publicKey);
      host.connection.send({ kind: "revoke", device });
      if (await this.revocations.write(host, [device])) this.#events.revoked(host);
    };
    await Promise.all(this.hosts.map(tell));
  }

  /** Drops everything of this host's. It does not revoke the device there. */
  async forget(host: Host): Promise<void> {
    this.#drop(host);
    if (this.hosts.length === 0) this.revocations.clear();
    await this.keyring.forget(host.known);
  }

  reconnect(): void {
    for (const host of this.hosts) host.connection.restart();
  }

  dismissNotices(): void {
    this.revoked = undefined;
    this.unlinked = undefined;
    this.#shift();
  }

  #add(known: KnownHost): void {
    const host = new Host(known, this.#events);
    this.hosts = [...this.hosts, host].sort((one, other) => one.known.card.name.localeCompare(other.known.card.name));
    host.connection.restart();
  }

  #drop(host: Host): void {
    host.connection.stop();
    this.hosts = this.hosts.filter((other) => other !== host);
    this.recent = this.recent.filter((ended) => ended.waiting.host !== host);
    this.#shift();
  }

  #shift(): void {
    this.shifts++;
    this.onChange?.();
  }

  // If storage fails below, the host says the same again at the next connection.
  readonly #events: HostEvents = {
    changed: () => this.onChange?.(),
    ended: (waiting, outcome, own) => {
      this.recent = [{ waiting, outcome, own }, ...this.recent].slice(0, MAX_RECENT);
      this.#shift();
    },
    corrected: (host, id, outcome) => {
      const wrong = this.recent.find(({ waiting }) => waiting.host === host && waiting.prompt.id === id);
      if (wrong?.outcome.kind !== "answered" || outcome.kind !== "desk") return;
      const right = { waiting: wrong.waiting, outcome, own: false, ranAnyway: true };
      this.recent = [right, ...this.recent.filter((ended) => ended !== wrong)];
    },
    said: (host, what) => void this.keyring.update(host.id, what).catch(console.error),
    online: (host) => this.revocations.ask(host),
    reported: (host, device, fleets) => this.revocations.hear(host, device, fleets),
    recalled: (host, device, aftermath) => this.revocations.recall(host, device, aftermath),
    unlinked: (teller, ids) => {
      for (const host of this.hosts.filter((host) => ids.includes(host.id) && host.heeds(teller))) {
        this.unlinked = host.known.card.name;
        this.forget(host).catch(console.error);
      }
    },
    revoked: (teller) => {
      if (!this.hosts.includes(teller)) return;
      const isTold = (host: Host): boolean => host.heeds(teller) && isSameKey(host.known.key, teller.known.key);
      const told = this.hosts.filter((host) => host === teller || isTold(host));
      this.revoked = { by: teller.known.card.name, byItself: this.#isSigningOut };
      Promise.all([this.keyring.noteRevoked(), ...told.map((host) => this.forget(host))]).catch(console.error);
    },
  };
}

const MAX_RECENT = 4;
