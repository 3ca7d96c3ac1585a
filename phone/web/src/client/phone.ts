/** The whole app's state: its hosts, one inbox across them, and what ended lately. */

import type { Outcome } from "../generated/protocol";
import type { Link } from "../protocol/code";
import { Host, type HostEvents, type Waiting } from "./host";
import { Keyring, type KnownHost } from "./keyring";
import { type Paired, pair } from "./pair";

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
  revoked?: { by?: string };
  /** Grows whenever prompts may have moved on the screen. */
  shifts = 0;
  onChange?: () => void;

  private constructor(private readonly keyring: Keyring) {}

  static async open(): Promise<Phone> {
    const phone = new Phone(await Keyring.open());
    const known = await phone.keyring.hosts();
    if (known.length === 0 && (await phone.keyring.wasRevoked())) phone.revoked = {};
    for (const host of known) phone.#add(host);
    return phone;
  }

  /** Oldest first. A new prompt always comes last. */
  inbox(): Waiting[] {
    return this.hosts.flatMap((host) => [...host.waiting.values()]).sort((one, other) => one.arrival - other.arrival);
  }

  async pair(link: Link, name: string): Promise<Paired> {
    const paired = await pair(this.keyring, link, name);
    const earlier = this.hosts.find((host) => host.known.card.id === paired.host.card.id);
    if (earlier) this.#drop(earlier);
    this.revoked = undefined;
    this.#add(paired.host);
    return paired;
  }

  /** Drops everything of this host's. It does not revoke the device there. */
  async forget(host: Host): Promise<void> {
    this.#drop(host);
    await this.keyring.forget(host.known);
  }

  reconnect(): void {
    for (const host of this.hosts) host.connection.restart();
  }

  dismissRevoked(): void {
    this.revoked = undefined;
    this.#shift();
  }

  #add(known: KnownHost): void {
    const host = new Host(known, this.#events);
    this.hosts = [...this.hosts, host];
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
    newerCard: (host, card) => void this.keyring.pin(card, host.known.key).catch(console.error),
    revoked: (host) => {
      this.revoked = { by: host.known.card.name };
      Promise.all([this.keyring.noteRevoked(), this.forget(host)]).catch(console.error);
    },
  };
}

const MAX_RECENT = 4;
