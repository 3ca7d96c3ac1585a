/** Carries frames to a relay and back: on a WebSocket if the way allows one, and else by long-polling. */

import { type Bytes, Violation } from "../../protocol/bytes";
import { ConnectionError } from "./pipe";
import { PolledSession } from "./polled-session";

export interface Listener {
  onOpen(): void;
  /** What it throws closes the socket. */
  onFrame(frame: Uint8Array): void;
  /** It may be called more than once. */
  onClose(error?: Error): void;
}

/** Starts the three round trips of a WebSocket's opening, for a `RelaySocket` that is about to be made. Nothing is sent. */
export function openAhead(relay: string): void {
  const early = { relay, websocket: openWebSocket(relay) };
  openedAhead.add(early);
  setTimeout(() => openedAhead.delete(early) && early.websocket.close(), AHEAD_MS);
}

export class RelaySocket {
  readonly #websocket: WebSocket;
  readonly #headStart = setTimeout(() => this.#poll(), HEAD_START_MS);
  /** What was sent before either way had opened. */
  readonly #early: Bytes[] = [];
  #way?: WebSocket | PolledSession;
  #polling?: Promise<void>;
  #isClosed = false;

  constructor(
    private readonly relay: string,
    private readonly listener: Listener,
  ) {
    try {
      this.#websocket = takeOpenedAhead(relay) ?? openWebSocket(relay);
    } catch {
      // An HTTPS page may not dial a plain relay.
      clearTimeout(this.#headStart);
      throw new ConnectionError({ why: "unreachable" });
    }
    this.#websocket.binaryType = "arraybuffer";
    this.#websocket.onopen = () => this.#choose(this.#websocket);
    this.#websocket.onmessage = ({ data }: MessageEvent<unknown>) => {
      if (data instanceof ArrayBuffer) this.#take(new Uint8Array(data));
      else listener.onClose(new Violation("Malformed"));
    };
    this.#websocket.onclose = async () => {
      if (!this.#way) await this.#poll();
      if (!(this.#way instanceof PolledSession)) listener.onClose();
    };
    if (this.#websocket.readyState === WebSocket.OPEN) this.#choose(this.#websocket);
  }

  send(frame: Bytes): void {
    if (this.#way) this.#way.send(frame);
    else this.#early.push(frame);
  }

  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#headStart);
    (this.#way ?? this.#websocket).close();
  }

  #poll(): Promise<void> | undefined {
    if (this.#isClosed) return undefined;
    this.#polling ??= PolledSession.open(this.relay).then((session) => {
      if (session === "busy" && !this.#way) this.listener.onClose(new ConnectionError({ why: "busy" }));
      if (!(session instanceof PolledSession) || !this.#choose(session)) return;
      this.#websocket.close();
      const onFrame = (frame: Uint8Array): void => this.#take(frame);
      session.receive(onFrame).then(() => this.listener.onClose(), this.listener.onClose);
    });
    return this.#polling;
  }

  /** The first to open wins, and nothing was ever sent on the other. */
  #choose(way: WebSocket | PolledSession): boolean {
    if (this.#way || this.#isClosed) {
      way.close();
      return false;
    }
    this.#way = way;
    clearTimeout(this.#headStart);
    this.listener.onOpen();
    for (const frame of this.#early.splice(0)) way.send(frame);
    return true;
  }

  #take(frame: Uint8Array): void {
    try {
      if (!this.#isClosed) this.listener.onFrame(frame);
    } catch (error) {
      this.listener.onClose(error instanceof Error ? error : new Violation("Malformed"));
    }
  }
}

function openWebSocket(relay: string): WebSocket {
  return new WebSocket(`${relay.replace(/^http/, "ws")}/v1/dial`);
}

function takeOpenedAhead(relay: string): WebSocket | undefined {
  const early = [...openedAhead].find((it) => it.relay === relay && it.websocket.readyState <= WebSocket.OPEN);
  if (early) openedAhead.delete(early);
  return early?.websocket;
}

const openedAhead = new Set<{ relay: string; websocket: WebSocket }>();
/** Less than a relay waits for the first frame. */
const AHEAD_MS = 5000;
/** Some proxies swallow an upgrade and never answer. After this long, polling is tried beside it. */
const HEAD_START_MS = 3000;
