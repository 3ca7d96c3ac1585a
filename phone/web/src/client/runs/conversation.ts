/** One run as its page sees it: its log, its changes and the messages for it. The log is kept in memory only. */

import { computed, effect, untracked } from "@preact/signals";
import type { FromRun, RunId, RunInfo } from "../../generated/protocol";
import type { Host } from "../host";
import { reactive } from "../reactive";
import { Outbox } from "./outbox";
import { asUpload, type Photo } from "./photo";
import { RunLink } from "./run-link";
import { Transcript } from "./transcript";

export class Conversation {
  readonly transcript = new Transcript();
  readonly outbox: Outbox;
  /** Whether the transcript is current, and grows as the run goes on. */
  isLive = false;
  changes?: Extract<FromRun, { kind: "changes" }>;
  isReadingChanges = false;
  /** The keys of the rows whose folds the reader has turned. */
  readonly turned = new Set<string>();
  readonly #link: RunLink;
  readonly #mayRead = computed(() => this.#may("read"));
  readonly #maySend = computed(() => this.#may("send"));
  #isPaging = false;
  /** The photos that this channel has carried and the host has not answered, oldest first. */
  #uploads: Photo[] = [];

  /** The one for this run. It lasts as long as its host, but only the latest few keep their logs. */
  static of(host: Host, id: RunId): Conversation {
    const ofHost = all.get(host) ?? new Map<RunId, Conversation>();
    const conversation = ofHost.get(id) ?? untracked(() => new Conversation(host, id));
    all.set(host, ofHost.set(id, conversation));
    return conversation;
  }

  private constructor(
    readonly host: Host,
    readonly id: RunId,
  ) {
    reactive<Conversation>(this, "isLive", "changes", "isReadingChanges");
    this.outbox = new Outbox(host, id, (photo) => this.#upload(photo));
    this.#link = new RunLink(host, id, {
      onOpen: () => this.#onOpen(),
      onMessage: (message) => this.#onMessage(message),
      onCut: () => {
        this.isLive = false;
      },
    });
    // A revoked phone has no rights, so this covers revocation too.
    this.#mayRead.subscribe((mayRead) => mayRead || this.#forget());
  }

  /** Nothing once the host no longer lists the run. */
  get run(): RunInfo | undefined {
    return this.host.activity.runs?.get(this.id);
  }

  get mayRead(): boolean {
    return this.#mayRead.value;
  }

  get maySend(): boolean {
    return this.#maySend.value;
  }

  /** Follows the run until the result is called. Each new control channel, as after waking, brings a new one here too. */
  follow(): () => void {
    const others = latest.filter((other) => other !== this);
    for (const old of others.splice(MAX_KEPT - 1)) old.#forget();
    latest = [this, ...others];
    return effect(() => {
      const rights = [this.mayRead, this.maySend];
      if (this.host.status.is !== "online" || !rights.includes(true)) return undefined;
      const stop = new AbortController();
      untracked(() => void this.#link.keepOpen(stop.signal));
      return () => stop.abort();
    });
  }

  loadEarlier(): void {
    const { first, hasEarlier, isFull } = this.transcript;
    if (this.#isPaging || first === undefined || !hasEarlier || isFull) return;
    this.#isPaging = this.#link.send({ kind: "earlier", before: first });
  }

  readChanges(): void {
    if (!this.mayRead) return;
    this.isReadingChanges = true;
    this.#link.send({ kind: "changes" });
  }

  #may(right: "read" | "send"): boolean {
    return this.run !== undefined && this.host.may(right, this.run.fleet);
  }

  #onOpen(): void {
    this.#isPaging = false;
    this.#uploads = [];
    if (this.mayRead) this.#link.send({ kind: "follow", after: this.transcript.last ?? null });
    if (this.isReadingChanges) this.readChanges();
    const { photo } = this.outbox;
    if (photo && photo.id === undefined) this.#upload(photo);
  }

  #upload(photo: Photo): void {
    if (this.maySend && this.#link.send({ kind: "image", data: asUpload(photo) })) this.#uploads.push(photo);
  }

  #onMessage(message: FromRun): void {
    switch (message.kind) {
      case "earlier":
        this.#isPaging = false;
        this.transcript.apply(message);
        break;
      case "latest":
      case "later":
        this.transcript.apply(message);
        this.isLive ||= message.kind === "latest" || !message.has_later;
        for (const entry of message.entries) if (entry.kind === "message") this.outbox.settle(entry.id, entry.state);
        this.outbox.dropDelivered((id) => message.kind === "latest" || this.transcript.hasMessage(id));
        break;
      case "changes":
        this.changes = message;
        this.isReadingChanges = false;
        break;
      case "image":
        this.outbox.onUploaded(this.#uploads.shift(), message.image);
        break;
    }
  }

  #forget(): void {
    this.transcript.clear();
    this.turned.clear();
    this.changes = undefined;
    this.isReadingChanges = false;
  }
}

/** The logs in memory: enough to go back and forth between a few runs without waiting. */
const MAX_KEPT = 3;
const all = new WeakMap<Host, Map<RunId, Conversation>>();
/** The one that was followed last comes first. */
let latest: Conversation[] = [];
