/** One unauthenticated channel through a relay, on a WebSocket of its own. */

import { type Bytes, Violation } from "../protocol/bytes";
import { Condition } from "../protocol/condition";
import * as frames from "../protocol/frames";

/** Why a pipe ended. "unreachable" means that the relay itself never answered, "posted" that it took a letter. */
export class Cut extends Error {
  constructor(readonly reason: frames.RelayRefusal | { why: "unreachable" | "closed" | "silent" | "posted" }) {
    super(reason.why);
  }
}

/** The time for connecting, and for each reply in a handshake. */
export const PATIENCE_MS = 10_000;

export class Pipe {
  readonly #socket: WebSocket;
  readonly #inbox: Uint8Array[] = [];
  readonly #outbox: Uint8Array[] = [];
  readonly #flushed = new Condition();
  #credit = frames.WINDOW;
  #window = frames.WINDOW;
  #consumed = 0;
  #opened = false;
  #ended?: Error;
  #wake?: () => void;

  /** `opening` is a frame that dials or posts. */
  constructor(relay: string, opening: Bytes) {
    try {
      this.#socket = new WebSocket(`${relay.replace(/^http/, "ws")}/v1/dial`);
    } catch {
      // An HTTPS page may not dial a plain relay.
      throw new Cut({ why: "unreachable" });
    }
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onopen = () => {
      this.#opened = true;
      this.#socket.send(opening);
    };
    this.#socket.onclose = () => this.close(new Cut({ why: this.#opened ? "closed" : "unreachable" }));
    this.#socket.onmessage = ({ data }: MessageEvent<unknown>) => {
      try {
        if (!(data instanceof ArrayBuffer)) throw new Violation("Malformed");
        this.#take(frames.decodeFrame(new Uint8Array(data)));
      } catch (error) {
        this.close(error instanceof Error ? error : new Violation("Malformed"));
      }
    };
  }

  send(message: Uint8Array): void {
    this.#outbox.push(message);
    this.#flush();
  }

  /** The messages that wait for credit. */
  get backlog(): number {
    return this.#outbox.length;
  }

  /** Resolves once nothing waits for credit, or the pipe has ended. */
  async drained(): Promise<void> {
    while (this.backlog > 0 && !this.#ended) await this.#flushed.changed();
  }

  /** The next message. If none comes within `patienceMs` the pipe ends, since a dead socket can look open. */
  async receive(patienceMs: number = PATIENCE_MS): Promise<Uint8Array> {
    const timer = setTimeout(() => this.close(new Cut({ why: this.#opened ? "silent" : "unreachable" })), patienceMs);
    try {
      for (;;) {
        const message = this.#inbox.shift();
        if (message) return this.#consume(message);
        if (this.#ended) throw this.#ended;
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    } finally {
      clearTimeout(timer);
    }
  }

  /** Ends the pipe without waiting for the socket, whose own close can hang. What has arrived stays readable. */
  close(error: Error = new Cut({ why: "closed" })): void {
    this.#ended ??= error;
    this.#socket.onmessage = null;
    this.#socket.close();
    this.#flushed.notify();
    this.#wake?.();
  }

  #take(frame: frames.Frame): void {
    switch (frame.kind) {
      case "data":
        if (this.#window <= 0) throw new Violation("Malformed");
        this.#window -= frames.cost(frame.bytes);
        this.#inbox.push(frame.bytes);
        this.#wake?.();
        break;
      case "credit":
        this.#credit += frame.amount;
        this.#flush();
        this.#flushed.notify();
        break;
      case "ping":
        this.#socket.send(frames.pongFrame());
        break;
      case "refused":
        throw new Cut(frame.refusal);
      case "posted":
        throw new Cut({ why: "posted" });
      case "close":
        throw new Cut({ why: "closed" });
    }
  }

  #consume(message: Uint8Array): Uint8Array {
    this.#consumed += frames.cost(message);
    if (this.#consumed >= frames.WINDOW / 2 && !this.#ended) {
      this.#socket.send(frames.creditFrame(this.#consumed));
      this.#window += this.#consumed;
      this.#consumed = 0;
    }
    return message;
  }

  #flush(): void {
    while (this.#credit > 0 && !this.#ended) {
      const message = this.#outbox.shift();
      if (!message) return;
      this.#credit -= frames.cost(message);
      this.#socket.send(frames.dataFrame(message));
    }
  }
}
