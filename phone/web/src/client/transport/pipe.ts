/** One unauthenticated channel to a host, whatever carries it. */

import type { RelayRefusal } from "../../protocol/frames";

export type Carrier = "relay" | "iroh";

export interface Pipe {
  readonly carrier: Carrier;
  send(message: Uint8Array): void;
  /** The messages that wait for the carrier to take them. */
  readonly backlog: number;
  readonly hasEnded: boolean;
  /** Resolves once there is no backlog, or the pipe has ended. */
  drained(): Promise<void>;
  /** The next message. If none comes within `timeoutMs` the pipe ends, since a dead socket can look open. */
  receive(timeoutMs?: number): Promise<Uint8Array>;
  /** Ends the pipe without waiting for the carrier, whose own close can hang. What has arrived stays readable. */
  close(error?: Error): void;
}

/** Why a pipe ended. "unreachable" means that the wicket relay never answered, "posted" that it took a letter. */
export class ConnectionError extends Error {
  constructor(readonly reason: RelayRefusal | { why: "unreachable" | "closed" | "silent" | "posted" | IrohFailure }) {
    super(reason.why);
  }
}

/** "turned_away" is a refusal of the ticket or the nameplate, which an iroh relay could forge. */
export type IrohFailure = "no_wasm" | "bad_endpoint" | "no_iroh_relay" | "turned_away";

/** The time for connecting, and for each reply in a handshake. */
export const REPLY_TIMEOUT_MS = 10_000;
