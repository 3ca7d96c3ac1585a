/** What the carriers' pipes have in common: a queue in each direction, and an end. */

import { Condition } from "../../protocol/condition";
import { type Carrier, ConnectionError, type Pipe, REPLY_TIMEOUT_MS } from "./pipe";

export abstract class QueuedPipe implements Pipe {
  abstract readonly carrier: Carrier;
  protected readonly inbox: Uint8Array[] = [];
  protected readonly outbox: Uint8Array[] = [];
  /** Notified when either queue changes, and at the end. */
  protected readonly state = new Condition();
  protected ended?: Error;

  send(message: Uint8Array): void {
    if (this.ended) return;
    this.outbox.push(message);
    this.onQueued();
  }

  get backlog(): number {
    return this.outbox.length;
  }

  get hasEnded(): boolean {
    return this.ended !== undefined;
  }

  async drained(): Promise<void> {
    while (this.backlog > 0 && !this.ended) await this.state.changed();
  }

  async receive(timeoutMs: number = REPLY_TIMEOUT_MS): Promise<Uint8Array> {
    // In a download the next message is mostly there already.
    const timer = this.inbox.length > 0 ? undefined : setTimeout(() => this.close(this.silence()), timeoutMs);
    try {
      for (;;) {
        const message = this.inbox.shift();
        if (message) {
          this.onTaken(message);
          return message;
        }
        if (this.ended) throw this.ended;
        await this.state.changed();
      }
    } finally {
      clearTimeout(timer);
    }
  }

  close(error: Error = new ConnectionError({ why: "closed" })): void {
    if (this.ended) return;
    this.ended = error;
    this.onEnded();
    this.state.notify();
  }

  protected abstract onQueued(): void;
  protected abstract onTaken(message: Uint8Array): void;
  protected abstract onEnded(): void;
  /** The error for a `receive` that has timed out. */
  protected abstract silence(): ConnectionError;
}
