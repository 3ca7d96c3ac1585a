/** One host as the app sees it: its connection, its prompts and apps, and the answers on their way to it. */

import {
  type Aftermath,
  type Answer,
  type Credential,
  type FleetReport,
  type FromDevice,
  type FromHost,
  type HostId,
  type ListedApp,
  MAX_PENDING,
  type NoiseKey,
  type Outcome,
  type Prompt,
  type PushState,
  type Receipt,
  type Requirement,
  type Right,
  type Signed,
  type Welcome,
} from "../generated/protocol";
import { fromBase64Url, Violation } from "../protocol/bytes";
import { openCardFrom } from "../protocol/card";
import { promptDigest } from "../protocol/messages";
import { routesOf } from "../protocol/routes";
import * as schemas from "../protocol/schemas";
import { Activity } from "./activity";
import { Connection, type Status } from "./connection";
import { type HostUpdate, type KnownHost, mergeLinked, roleOf } from "./keyring";
import type { Snapshot } from "./last-known";
import { Passkeys } from "./passkeys";
import { attempt } from "./persistence";
import { reactive, withEntry, withoutEntry } from "./reactive";
import { Stops } from "./stops";

export interface Waiting {
  /** The host whose channel it came on, whatever the prompt says of itself. */
  readonly host: Host;
  readonly prompt: Prompt;
  /** As the host sent it. */
  readonly text: string;
  readonly digest: string;
  /** Set if it came from this phone's storage, until the host has sent the same. */
  isRestored?: boolean;
  /** Its place among all prompts that this page has seen. */
  readonly arrival: number;
  /** Set while the browser asks for a passkey. */
  isVouching?: boolean;
  /** The answer that has no receipt yet. */
  sending?: Sending;
  /** When that was given, on this phone's clock. */
  answeredAt?: number;
  /** The words of the last answer, so that they need not be typed again. */
  feedback?: string | null;
  /** What the agent said last before it asked. It is no part of `text`, and so is never stored. */
  words?: string;
  /** Why the last answer did not count. */
  rejection?: RejectReason | "lost" | "unconfirmed" | "no_passkey";
}

/** Why a host did not take an answer. */
type RejectReason = Extract<Receipt, { kind: "misfit" }>["reason"];

interface Sending {
  answer: Answer;
  /** What carries it, with any assertion. */
  message: FromDevice;
}

export interface HostEvents {
  /** The stored copy of the host's prompts must be updated, or wiped if the host refuses this phone. */
  settled(host: Host): void;
  /** `own` is set if this page's answer is the one that counted. */
  ended(waiting: Waiting, outcome: Outcome, own: boolean): void;
  /** Takes back the ending of a prompt that the host had lost and has sent again, and returns it as it was. */
  returned(host: Host, id: string): Waiting | undefined;
  /** A prompt that had already ended turns out to have ended otherwise. */
  corrected(host: Host, id: string, outcome: Outcome): void;
  /** Its record has changed. Resolves to whether that was stored. */
  recordChanged(host: Host, what: HostUpdate): Promise<boolean>;
  /** Its state is current, and it takes requests. */
  online(host: Host): void;
  /** The push service has told it that this phone's subscription is no more. */
  pushGone(): void;
  /** Its welcome and its list of apps are current. */
  listed(host: Host): void;
  /** All the hosts that it tells a guest of. Throwing ends the channel. */
  introduced(teller: Host, cards: Signed[]): void;
  reported(host: Host, device: NoiseKey, fleets: FleetReport[]): void;
  aftermathReceived(host: Host, device: NoiseKey, aftermath: Aftermath): void;
  unlinked(teller: Host, hosts: HostId[]): void;
  revoked(host: Host): void;
}

export class Host {
  status: Status = { is: "connecting" };
  welcome?: Welcome;
  waiting: ReadonlyMap<string, Waiting> = new Map();
  /** When `waiting` was last known to be current, on this phone's clock. */
  currentAt?: number;
  /** How many more were waiting then, which this phone did not store. */
  omitted = 0;
  activity = new Activity();
  readonly passkeys = new Passkeys(() => this.known);
  readonly stops = new Stops(this, (stops) => this.keep({ stops }));
  /** Set for a moment after prompts have gone with no reason given. A host that has just restarted brings them back. */
  isRecovering = false;
  /** How its notifications to this phone are doing. */
  push?: PushState;
  readonly connection: Connection;
  /** They hear each message after the host itself, so that a screen outside the first load can await its replies. */
  readonly listeners = new Set<(message: FromHost) => void>();
  /** Set by pairing and by the away switch, until the page is next hidden. Using the app is then no sign of being away. */
  isAtDesk = false;
  #useToldAt = 0;
  /** The full state, while it is still arriving. */
  #arriving?: { prompts: Map<string, Waiting>; apps: ListedApp[]; cards: Signed[] };
  #clockOffset = 0;
  #recoveryTimer?: ReturnType<typeof setTimeout>;

  constructor(
    public known: KnownHost,
    private readonly events: HostEvents,
  ) {
    reactive<Host>(
      this,
      "known",
      "status",
      "welcome",
      "waiting",
      "currentAt",
      "omitted",
      "activity",
      "isRecovering",
      "push",
    );
    this.connection = new Connection(() => this.known, {
      onMessage: (message) => {
        this.#onMessage(message);
        if (this.status.is === "online") this.#noteCurrent();
      },
      onStatus: (status) => this.#onStatus(status),
    });
  }

  get id(): HostId {
    return this.known.card.id;
  }

  /** Whether it is a computer of this phone's holder, and not one where they are a guest. */
  get isOwn(): boolean {
    return this.known.role === "owner";
  }

  /** Whether a letter can wait for it. Only a wicket relay keeps any. */
  get hasMailbox(): boolean {
    return routesOf(this.known.card).relay !== undefined;
  }

  /** Whether this host has named the other as one that may speak for it. */
  trusts(other: Host): boolean {
    return this.known.linked.includes(other.id);
  }

  /** A host that names no rights lets a device answer, and knows no other right. */
  may(right: Right, fleet: string): boolean {
    const granted = this.welcome?.rights;
    return granted ? granted.some((it) => it.fleet === fleet && it.rights.includes(right)) : right === "answer";
  }

  /** Whether it counts this phone's word on where the owner is. */
  get maySetAway(): boolean {
    return this.welcome?.fleets.some((fleet) => this.may("answer", fleet)) === true;
  }

  /** Where the tab keeps the messages that were typed for this host's runs, and not yet delivered. */
  get draftsKey(): string {
    return `wicket-drafts ${this.id}`;
  }

  /** The time on the host's clock. This phone's may be hours off. */
  now(): number {
    return Date.now() + this.#clockOffset;
  }

  /** Nothing where no prompt may be kept. */
  snapshot(): Snapshot | undefined {
    if (!this.isOwn || this.currentAt === undefined) return undefined;
    const prompts = [...this.waiting.values()].map(({ text }) => text);
    return { prompts, omitted: this.omitted, currentAt: this.currentAt, clockOffset: this.#clockOffset };
  }

  /** Shows what an earlier page knew. Like any stale prompt, these take no answer until the host has sent them again. */
  restore({ prompts, omitted, currentAt, clockOffset }: Snapshot): void {
    this.currentAt = currentAt;
    this.omitted = omitted;
    this.#clockOffset = clockOffset;
    for (const text of prompts) {
      try {
        const waiting = this.#read(text);
        waiting.isRestored = true;
        this.waiting = withEntry(this.waiting, waiting.prompt.id, waiting);
      } catch {
        this.omitted++;
      }
    }
  }

  /** Does nothing unless the prompt is known to be current, so that no answer is saved up for later. */
  answer(waiting: Waiting, answer: Answer): void {
    const { prompt, digest, sending, isVouching } = waiting;
    if (this.status.is !== "online" || sending || isVouching || this.waiting.get(prompt.id) !== waiting) return;
    const message: FromDevice = { kind: "answer", prompt: prompt.id, digest, answer };
    const credentials = this.passkeys.forAnswer(prompt, answer);
    waiting.answeredAt = Date.now();
    waiting.feedback = answer.feedback;
    waiting.rejection = undefined;
    if (!credentials) this.#send(waiting, { answer, message });
    else if (credentials.length === 0) waiting.rejection = "no_passkey";
    else void this.#vouchAndSend(waiting, { answer, message }, credentials);
  }

  /** Does nothing unless the host is online. What it then says shows whether the request took effect. */
  request(message: FromDevice): void {
    if (this.status.is !== "online") return;
    this.connection.send(message);
    // A request that changes nothing gets no reply, and silence would pass for a dead connection.
    void this.connection.roundTrip();
  }

  /** Like `request`, but asks for a passkey if the host requires one. Resolves to whether the request was sent. */
  async requestVouched(message: FromDevice): Promise<boolean> {
    const [credentials, nonce] = [this.passkeys.forRequest(), this.passkeys.terms?.nonce];
    const vouched = credentials ? await this.passkeys.vouch(message, credentials) : message;
    // The nonce ends with its channel.
    if (!vouched || this.status.is !== "online" || nonce !== this.passkeys.terms?.nonce) return false;
    this.request(vouched);
    return true;
  }

  /** Tells the host that a person is using the app, so that it counts the owner as away. */
  noteUse(): void {
    // Where a passkey is required, the host would ignore it.
    const isHeard = this.status.is === "online" && this.maySetAway && !this.passkeys.forRequest();
    const isNews = this.activity.away === false && !this.isAtDesk;
    if (!isHeard || !isNews || Math.abs(Date.now() - this.#useToldAt) < USE_TOLD_EVERY_MS) return;
    this.#useToldAt = Date.now();
    this.request({ kind: "in_use" });
  }

  /** Ends the connection for good, and drops what the host has told and what was typed for it. */
  close(): void {
    this.connection.stop();
    this.#dropState();
    attempt(() => sessionStorage.removeItem(this.draftsKey));
  }

  /** Changes its record, at once in memory. Resolves to whether that was stored. */
  keep(update: Omit<HostUpdate, "card">): Promise<boolean> {
    this.known = { ...this.known, ...update };
    return this.events.recordChanged(this, update);
  }

  enrol(credential: Credential, requirement: Requirement): void {
    this.request({ kind: "enrol", credential, requirement });
  }

  async #vouchAndSend(waiting: Waiting, { answer, message }: Sending, credentials: Credential[]): Promise<void> {
    waiting.isVouching = true;
    const vouched = await this.passkeys.vouch(message, credentials);
    waiting.isVouching = false;
    if (this.waiting.get(waiting.prompt.id) !== waiting) return;
    if (!vouched) waiting.rejection = "unconfirmed";
    else if (this.status.is !== "online") waiting.rejection = "lost";
    else this.#send(waiting, { answer, message: vouched });
  }

  #send(waiting: Waiting, sending: Sending): void {
    waiting.sending = sending;
    this.connection.send(sending.message);
  }

  #dropState(): void {
    this.waiting = new Map();
    this.activity = new Activity();
    this.welcome = undefined;
    this.currentAt = undefined;
  }

  #noteCurrent(): void {
    this.currentAt = Date.now();
    this.omitted = 0;
    this.events.settled(this);
  }

  #onStatus(status: Status): void {
    this.status = status;
    if (status.is === "online") this.#noteCurrent();
    // The host has admitted this phone, so the earlier sign-out never reached it.
    if (status.is === "online" && this.known.isSigningOut) void this.keep({ isSigningOut: false });
    if (status.is === "online" && this.isOwn) {
      this.connection.send({ kind: "passkeys" });
      // Asked for at once, so that the list is at hand when a phone is lost and the host is asleep.
      this.connection.send({ kind: "devices" });
      this.connection.send({ kind: "runs" });
    }
    if (status.is === "online") this.events.online(this);
    if (status.is === "refused") {
      this.#dropState();
      this.events.settled(this);
      // The list would go on showing fleets that are gone, and devices that this phone can no longer revoke.
      if (this.known.devices.length > 0) void this.keep({ devices: [] });
    }
    if (status.is === "refused" && status.reason === "revoked") this.events.revoked(this);
  }

  #onMessage(message: FromHost): void {
    // Someone else's computer must not get a prompt onto this screen.
    if (!this.isOwn && !FOR_GUESTS.includes(message.kind)) return;
    switch (message.kind) {
      case "welcome":
        this.#onWelcome(message);
        break;
      case "prompt":
        this.#onPrompt(message.text);
        break;
      case "words": {
        const waiting = (this.#arriving?.prompts ?? this.waiting).get(message.prompt);
        if (waiting) waiting.words = message.words;
        break;
      }
      case "current":
        this.#onCurrent();
        break;
      case "ended":
        this.#arriving?.prompts.delete(message.prompt);
        // With an answer on its way, only its receipt tells whether it was this one that counted.
        if (!this.waiting.get(message.prompt)?.sending) this.#end(message.prompt, message.outcome, false);
        break;
      case "receipt":
        this.#onReceipt(message.prompt, message.receipt);
        break;
      case "ties":
        this.#onTies(message.linked, message.unlinked);
        break;
      case "devices":
        void this.keep({ devices: message.devices });
        break;
      case "apps":
        if (this.#arriving) this.#arriving.apps = message.apps;
        else this.#onApps(message.apps);
        break;
      case "hosts":
        if (this.#arriving) this.#arriving.cards = message.cards;
        else this.#onHosts(message.cards);
        break;
      case "report":
        if (message.device) this.events.reported(this, message.device, message.fleets);
        break;
      case "runs":
      case "run":
        this.activity.apply(message);
        this.stops.review();
        break;
      case "away":
        this.activity.apply(message);
        break;
      case "aftermath":
        this.events.aftermathReceived(this, message.device, message.aftermath);
        break;
      case "passkeys":
        this.passkeys.terms = message;
        break;
      case "push":
        this.push = message.state;
        if (message.state.kind === "gone") this.events.pushGone();
        break;
    }
    for (const listener of this.listeners) listener(message);
  }

  #onApps(apps: ListedApp[]): void {
    if (JSON.stringify(apps) !== JSON.stringify(this.known.apps)) void this.keep({ apps });
    this.events.listed(this);
  }

  #onHosts(cards: Signed[]): void {
    if (this.known.role === "guest") this.events.introduced(this, cards);
  }

  #onTies(told: HostId[], unlinked: HostId[]): void {
    const linked = mergeLinked(this.known.linked, told);
    if (linked.length > this.known.linked.length) void this.events.recordChanged(this, { linked });
    this.known = { ...this.known, linked };
    this.events.unlinked(this, unlinked);
  }

  #onWelcome(welcome: Welcome): void {
    const card = openCardFrom(welcome.card, fromBase64Url(this.known.card.noise_key));
    if (card.id !== this.known.card.id) throw new Violation("ForeignCard");
    if (card.serial > this.known.card.serial) {
      this.known = { ...this.known, card };
      void this.events.recordChanged(this, { card: welcome.card });
    }
    const update = roleOf(welcome.guest);
    // Only a pairing makes a guest's phone an owner's.
    const isPromotion = this.known.role === "guest" && update.role === "owner";
    if (!isPromotion && (update.role !== this.known.role || update.guest !== this.known.guest)) void this.keep(update);
    if (!this.isOwn) this.waiting = new Map();
    this.welcome = welcome;
    for (const waiting of this.waiting.values()) {
      if (!this.may("read", waiting.prompt.fleet)) waiting.words = undefined;
    }
    this.activity.away = undefined;
    this.#clockOffset = welcome.now - Date.now();
    this.#arriving = { prompts: new Map(), apps: [], cards: [] };
  }

  #onPrompt(text: string): void {
    const prompts = this.#arriving?.prompts ?? this.waiting;
    // Ended prompts stay while their receipts are on the way.
    if (prompts.size >= 2 * MAX_PENDING) throw new Violation("Malformed");
    const sent = this.#read(text);
    const shown = this.waiting.get(sent.prompt.id);
    // A prompt on the screen keeps its text, so a host cannot swap it just before a tap. The exception is a prompt
    // restored from storage, which gives way to the host's text.
    const stays = shown && (!shown.isRestored || shown.digest === sent.digest);
    if (stays) shown.isRestored = false;
    const kept = stays ? shown : sent;
    if (this.#arriving) this.#arriving.prompts.set(sent.prompt.id, kept);
    else this.waiting = withEntry(this.waiting, sent.prompt.id, kept);
    if (!shown) this.#resume(sent);
  }

  /** A restarted host sends its lost prompts again. An answer that was given to one before is sent again too. */
  #resume(waiting: Waiting): void {
    const earlier = this.events.returned(this, waiting.prompt.id);
    if (earlier?.digest !== waiting.digest) return;
    const { sending, answeredAt, feedback } = earlier;
    Object.assign(waiting, { sending, answeredAt, feedback });
    if (!this.#arriving) this.#resend(waiting);
  }

  /** Resends only a recent answer, since the person may have changed their mind. A Stop is always resent. */
  #resend(waiting: Waiting): void {
    const { sending, answeredAt = 0 } = waiting;
    if (!sending) return;
    if (sending.answer.stop || Date.now() - answeredAt <= RESEND_FOR_MS) {
      this.#send(waiting, sending);
    } else {
      waiting.sending = undefined;
      waiting.rejection = "lost";
    }
  }

  #read(text: string): Waiting {
    const prompt = schemas.parseJson(schemas.prompt, text);
    const waiting: Waiting = { host: this, prompt, text, digest: promptDigest(text), arrival: arrivals++ };
    return reactive(waiting, "isVouching", "sending", "rejection", "words");
  }

  #onCurrent(): void {
    if (!this.#arriving) throw new Violation("Malformed");
    const { prompts: current, apps, cards } = this.#arriving;
    this.#arriving = undefined;
    for (const [id, waiting] of this.waiting) {
      if (current.has(id)) continue;
      // Its receipt tells whether it was this answer that ended the prompt.
      if (waiting.sending) this.#send(waiting, waiting.sending);
      else this.#end(id, { kind: "unknown" }, false);
    }
    this.waiting = new Map([...this.waiting, ...current]);
    for (const waiting of current.values()) this.#resend(waiting);
    this.#onApps(apps);
    this.#onHosts(cards);
  }

  #onReceipt(id: string, receipt: Receipt): void {
    const waiting = this.waiting.get(id);
    if (!waiting?.sending) return;
    if (receipt.kind === "misfit") {
      waiting.sending = undefined;
      waiting.rejection = receipt.reason;
    } else if (receipt.kind === "accepted") {
      const { name: by = "", device = "" } = this.welcome ?? {};
      this.#end(id, { kind: "answered", by, device, decision: waiting.sending.answer.decision }, true);
    } else {
      this.#end(id, receipt.kind === "late" ? receipt.outcome : receipt, false);
    }
  }

  #end(id: string, outcome: Outcome, own: boolean): void {
    const waiting = this.waiting.get(id);
    if (waiting) this.waiting = withoutEntry(this.waiting, id);
    if (waiting) waiting.words = undefined;
    if (waiting && outcome.kind === "unknown") this.#awaitRecovery();
    if (waiting) this.events.ended(waiting, outcome, own);
    else this.events.corrected(this, id, outcome);
  }

  #awaitRecovery(): void {
    this.isRecovering = true;
    clearTimeout(this.#recoveryTimer);
    this.#recoveryTimer = setTimeout(() => {
      this.isRecovering = false;
    }, RECOVERY_MS);
  }
}

const FOR_GUESTS: FromHost["kind"][] = ["welcome", "apps", "hosts", "current", "push"];
export const RESEND_FOR_MS = 60_000;
const USE_TOLD_EVERY_MS = 60_000;
/** The time that waiting hooks get to find a daemon that has restarted. */
const RECOVERY_MS = 5000;
let arrivals = 0;
