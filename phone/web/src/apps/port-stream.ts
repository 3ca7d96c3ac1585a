/**
 * One exchange or WebSocket over a MessagePort, under credit in both directions. Safari cannot transfer streams.
 * Either end may be an app's own code, so all that arrives is parsed and bounded.
 */

import * as v from "valibot";
import { MAX_PIECE } from "../generated/protocol";
import { Condition } from "../protocol/condition";
import type { Part } from "../protocol/stream-frames";

/** Enough to keep a reader busy. An app can make wicket hold this and one more part for each open stream. */
export const PORT_WINDOW = 256 * 1024;
/** What a body is cut into. */
export const BODY_PIECE = 64 * 1024;
/** Added to each part's cost, so that empty ones are bounded too. */
export const PART_OVERHEAD = 64;

const closeReason = v.picklist(["cancelled", "unreachable", "gone", "busy", "too_large", "malformed", "cut"]);
export type CloseReason = v.InferOutput<typeof closeReason>;

export class StreamError extends Error {
  constructor(readonly why: CloseReason) {
    super(why);
  }
}

const head = v.object({
  status: v.number(),
  headers: v.array(v.tuple([v.string(), v.string()])),
  /** The outside origins that the app was granted. */
  network: v.array(v.string()),
});
export type Head = v.InferOutput<typeof head>;

export class PortStream {
  hasSentHead = false;
  readonly #aborter = new AbortController();
  readonly #state = new Condition();
  readonly #inbox: Part[] = [];
  #head?: Head;
  #maySend = 0;
  #mayReceive = 0;
  /** No credit is given before something is awaited, so that a port stream in a queue holds nothing. */
  #owed = PORT_WINDOW;

  /** Only the end that asked, a client, takes a head. */
  constructor(
    private readonly port: MessagePort,
    private readonly end: "client" | "server",
  ) {
    port.onmessage = ({ data }: MessageEvent<unknown>) => this.#take(data);
    port.onmessageerror = () => this.close("malformed");
  }

  /** Aborts, with a `StreamError`, when either end closes. What has arrived stays readable. */
  get signal(): AbortSignal {
    return this.#aborter.signal;
  }

  sendHead(head: Head): void {
    this.hasSentHead = true;
    this.port.postMessage({ kind: "head", head });
  }

  async receiveHead(): Promise<Head> {
    // The body can then follow the head at once.
    this.#giveCredit();
    while (!this.#head) await this.#change();
    return this.#head;
  }

  /** One send at a time. After a transfer, the caller's bytes are gone. */
  async send({ kind, bytes }: Part, how: "copy" | "transfer" = "copy"): Promise<void> {
    while (this.#maySend <= 0 || this.signal.aborted) await this.#change();
    this.#maySend -= bytes.length + PART_OVERHEAD;
    // A view would take its whole buffer along.
    const buffer = bytes.length === bytes.buffer.byteLength ? bytes.buffer : bytes.slice().buffer;
    this.port.postMessage({ kind, buffer }, how === "transfer" ? [buffer] : []);
  }

  async receive(): Promise<Part> {
    for (;;) {
      const part = this.#inbox.shift();
      if (part) this.#owed += part.bytes.length + PART_OVERHEAD;
      this.#giveCredit();
      if (part) return part;
      await this.#change();
    }
  }

  close(why: CloseReason = "cancelled"): void {
    if (this.signal.aborted) return;
    // The other end closes the port when it hears this. Closing it here could lose what is still on its way.
    this.port.postMessage({ kind: "close", why });
    this.port.onmessage = null;
    this.#break(why);
  }

  #giveCredit(): void {
    if (this.#owed < PORT_WINDOW / 2) return;
    this.port.postMessage({ kind: "credit", amount: this.#owed });
    this.#mayReceive += this.#owed;
    this.#owed = 0;
  }

  #take(data: unknown): void {
    const parsed = v.safeParse(message, data, { abortEarly: true });
    if (!parsed.success || !this.#accept(parsed.output)) this.close("malformed");
    this.#state.notify();
  }

  /** Whether the other end was entitled to send this. */
  #accept(given: v.InferOutput<typeof message>): boolean {
    switch (given.kind) {
      case "close":
        this.port.close();
        this.#break(given.why);
        return true;
      case "credit":
        this.#maySend += given.amount;
        return this.#maySend <= PORT_WINDOW;
      case "head":
        if (this.end === "client") this.#head ??= given.head;
        return this.end === "client";
      default:
        if (this.#mayReceive <= 0) return false;
        this.#mayReceive -= given.buffer.byteLength + PART_OVERHEAD;
        this.#inbox.push({ kind: given.kind, bytes: new Uint8Array(given.buffer) });
        return true;
    }
  }

  #break(why: CloseReason): void {
    this.#aborter.abort(new StreamError(why));
    this.#state.notify();
  }

  #change(): Promise<void> {
    this.signal.throwIfAborted();
    return this.#state.changed();
  }
}

const message = v.variant("kind", [
  v.object({ kind: v.literal("head"), head }),
  v.object({
    kind: v.picklist(["piece", "text", "end"]),
    buffer: v.pipe(
      v.instance(ArrayBuffer),
      v.check((buffer) => buffer.byteLength <= MAX_PIECE),
    ),
  }),
  v.object({ kind: v.literal("credit"), amount: v.pipe(v.number(), v.integer(), v.minValue(1)) }),
  v.object({ kind: v.literal("close"), why: closeReason }),
]);
