/** The message that is being written for one run, and those that were sent from this tab. */

import { effect, untracked } from "@preact/signals";
import type { FromHost, ImageId, MessageId, MessageState, RunId } from "../../generated/protocol";
import { toBase64Url } from "../../protocol/bytes";
import { type Host, RESEND_FOR_MS } from "../host";
import { reactive } from "../reactive";
import { random } from "../transport/channel";
import { loadDraft, saveDraft } from "./drafts";
import { type Photo, preparePhoto } from "./photo";

export interface Outgoing {
  /** It stays the same however often the message is sent, so the host delivers it once. */
  readonly id: MessageId;
  readonly text: string;
  readonly image?: ImageId;
  /** The picture itself, until a reload. */
  readonly photo?: Photo;
  /** When the person last asked for it to be sent, on this phone's clock. */
  readonly sentAt: number;
  readonly state: OutgoingState;
}

/** "unconfirmed" means that the channel ended before the host had answered. */
export type OutgoingState = MessageState | { kind: "vouching" | "sending" | "unconfirmed" };

export class Outbox {
  text: string;
  photo?: Photo;
  isPreparingPhoto = false;
  /** Why the last photo or the last tap on Send came to nothing. */
  problem?: "unreadable_photo" | "photo_refused" | "no_passkey";
  /** Oldest first. */
  messages: readonly Outgoing[];

  constructor(
    private readonly host: Host,
    private readonly run: RunId,
    private readonly upload: (photo: Photo) => void,
  ) {
    const draft = loadDraft(host, run);
    this.text = draft.text;
    this.messages = draft.messages.map(({ failure, ...message }) => ({
      ...message,
      state: failure === undefined ? { kind: "unconfirmed" } : { kind: "failed", reason: failure },
    }));
    reactive<Outbox>(this, "text", "photo", "isPreparingPhoto", "problem", "messages");
    host.listeners.add((message) => this.#onMessage(message));
    effect(() => this.#save());
    effect(() => {
      if (host.status.is === "online") return;
      for (const { id } of this.#inState("sending")) this.#update(id, { state: { kind: "unconfirmed" } });
    });
    this.#review();
  }

  /** One message is under way at a time, so that they arrive in order. */
  get isBusy(): boolean {
    return this.#inState("vouching", "sending").length > 0;
  }

  get isReady(): boolean {
    const hasContent = this.photo ? this.photo.id !== undefined : this.text.trim() !== "";
    return hasContent && !this.isPreparingPhoto && !this.isBusy && this.host.status.is === "online";
  }

  /** Call it straight from a tap, since it may ask for a passkey. The box is empty at once, so a second tap does nothing. */
  async send(): Promise<void> {
    if (!this.isReady) return;
    const { photo } = this;
    const id = toBase64Url(random(ID_LENGTH));
    const [text, state] = [this.text.trim(), { kind: "sending" } as const];
    const message: Outgoing = { id, text, image: photo?.id, photo, sentAt: Date.now(), state };
    this.messages = [...this.messages, message].slice(-MAX_MESSAGES);
    Object.assign(this, { text: "", photo: undefined });
    // Nothing has left this phone, so the words go back where they were.
    if (!(await this.#transmit(message))) this.takeBack(message);
  }

  async sendAgain(message: Outgoing): Promise<void> {
    if (this.isBusy || this.host.status.is !== "online") return;
    this.#update(message.id, { sentAt: Date.now() });
    await this.#transmit(message);
  }

  /** Puts a message that was not delivered back into the box, before whatever has been typed since. */
  takeBack({ id, text }: Pick<Outgoing, "id" | "text">): void {
    // The log has the words with their secrets masked.
    const own = this.messages.find((message) => message.id === id);
    this.messages = this.messages.filter((message) => message !== own);
    this.text = [own?.text ?? text, this.text].filter(Boolean).join("\n");
    // The host may have dropped its copy.
    if (own?.photo && !this.photo) this.#setPhoto({ url: own.photo.url });
  }

  /** The photo goes to the host at once, since a passkey can be asked for only straight from the tap on Send. */
  async attach(file: Blob): Promise<void> {
    Object.assign(this, { isPreparingPhoto: true, problem: undefined });
    try {
      this.#setPhoto(await preparePhoto(file));
    } catch {
      this.problem = "unreadable_photo";
    }
    this.isPreparingPhoto = false;
  }

  onUploaded(photo: Photo | undefined, id: ImageId | null): void {
    if (!photo || photo !== this.photo) return;
    this.photo = id === null ? undefined : { ...photo, id };
    if (id === null) this.problem = "photo_refused";
  }

  /** Notes what the host says of a message. Two channels bring that, so an old "queued" can come last. */
  settle(id: MessageId, state: MessageState): void {
    const known = this.messages.find((message) => message.id === id)?.state.kind;
    const isOld = state.kind === "queued" && (known === "delivered" || known === "failed");
    if (known && known !== state.kind && !isOld) this.#update(id, { state });
  }

  dropDelivered(isLogged: (id: MessageId) => boolean): void {
    const dropped = this.#inState("delivered").filter(({ id }) => isLogged(id));
    if (dropped.length > 0) this.messages = this.messages.filter((message) => !dropped.includes(message));
  }

  /** Resolves to whether it was sent. */
  async #transmit({ id, text, image }: Outgoing): Promise<boolean> {
    this.problem = undefined;
    this.#update(id, { state: { kind: this.host.passkeys.forRequest() ? "vouching" : "sending" } });
    const wasSent = await this.host.requestVouched({ kind: "send", run: this.run, id, text, image });
    const isOpen = this.#inState("vouching", "sending").some((message) => message.id === id);
    if (isOpen) this.#update(id, { state: { kind: wasSent ? "sending" : "unconfirmed" } });
    if (!wasSent) this.problem = "no_passkey";
    return wasSent;
  }

  #onMessage(message: FromHost): void {
    if (message.kind === "sent") this.settle(message.id, message.state);
    if (message.kind === "runs" || (message.kind === "run" && message.run.id === this.run)) this.#review();
  }

  /** A host lists its runs first thing on each channel, and each run tells what became of its latest messages. */
  #review(): void {
    const run = this.host.activity.runs?.get(this.run);
    for (const { id, state } of run?.messages ?? []) this.settle(id, state);
    // After a while the person may have changed their mind, and a passkey takes a tap.
    const recent = this.#inState("unconfirmed").find(({ sentAt }) => Date.now() - sentAt <= RESEND_FOR_MS);
    const mayRepeat = run && this.host.status.is === "online" && !this.host.passkeys.forRequest();
    if (recent && mayRepeat && !this.isBusy) void this.#transmit(recent);
  }

  #setPhoto(photo: Photo): void {
    this.photo = photo;
    this.upload(photo);
  }

  #inState(...kinds: OutgoingState["kind"][]): Outgoing[] {
    return this.messages.filter(({ state }) => kinds.includes(state.kind));
  }

  #update(id: MessageId, change: Partial<Outgoing>): void {
    this.messages = this.messages.map((message) => (message.id === id ? { ...message, ...change } : message));
  }

  #save(): void {
    const open = this.messages.filter(({ state }) => state.kind !== "delivered");
    const messages = open.map(({ id, text, image, sentAt, state }) => {
      return { id, text, image, sentAt, failure: state.kind === "failed" ? state.reason : undefined };
    });
    const { text } = this;
    // A host that was closed has had its drafts removed.
    if (untracked(() => this.host.welcome)) saveDraft(this.host, this.run, { text, messages });
  }
}

const ID_LENGTH = 16;
/** Four times what a host queues for a run. */
const MAX_MESSAGES = 32;
