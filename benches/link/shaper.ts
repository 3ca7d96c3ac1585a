/** A slow link between a browser and the servers on loopback. It is not the kernel's, since not every kernel has netem. */

import { connect, createServer, type Socket } from "node:net";
import { listen } from "../../tests/support/ports";

export class SlowLink {
  readonly #sockets = new Set<Socket>();
  readonly #up = new Direction();
  readonly #down = new Direction();

  constructor(private readonly roundTripMs: number) {}

  /** All that has gone to the browser, with TLS's overhead and without TCP's. */
  get bytesDown(): number {
    return this.#down.bytes;
  }

  /** Gives a port that leads to `port` over the link. All such ports share its bandwidth. */
  leadTo(port: number): Promise<number> {
    return listen(createServer({ allowHalfOpen: true }, (browser) => this.#carry(browser, port)));
  }

  /** Ends every connection, as time does between two uses of a phone. */
  cut() {
    for (const socket of this.#sockets) socket.destroy();
  }

  #carry(browser: Socket, port: number) {
    const server = connect({ port, host: "127.0.0.1", allowHalfOpen: true });
    for (const socket of [browser, server]) {
      this.#sockets.add(socket.setNoDelay());
      socket.on("close", () => this.#sockets.delete(socket));
      socket.on("error", () => {
        browser.destroy();
        server.destroy();
      });
    }
    // The browser's `connect` has returned at once, so its first bytes wait for TCP's handshake instead.
    const openAt = performance.now() + this.roundTripMs;
    new Flow(browser, server, this.#up, this.roundTripMs, openAt);
    new Flow(server, browser, this.#down, this.roundTripMs, openAt);
  }
}

/** Its queue has no end, and it loses nothing. */
class Direction {
  bytes = 0;
  #freeAt = 0;

  /** Returns when the packet's last bit will have left. */
  send(length: number, at: number): number {
    this.bytes += length;
    this.#freeAt = Math.max(this.#freeAt, at) + (length * 8) / BITS_A_MS;
    return this.#freeAt;
  }
}

/** One direction of one connection, with TCP's slow start. */
class Flow {
  /** An empty packet is the end of the connection. */
  readonly #unsent: { packet: Buffer; since: number }[] = [];
  readonly #travelling: { packet: Buffer; due: number }[] = [];
  readonly #unacknowledged: { length: number; due: number }[] = [];
  #room = INITIAL_WINDOW;
  #timer?: NodeJS.Timeout;

  constructor(
    from: Socket,
    private readonly to: Socket,
    private readonly direction: Direction,
    private readonly roundTripMs: number,
    /** When the window last grew, or else when the connection opens. */
    private roomSince: number,
  ) {
    from.on("data", (bytes: Buffer) => {
      const since = performance.now();
      for (let at = 0; at < bytes.length; at += PACKET)
        this.#unsent.push({ packet: bytes.subarray(at, at + PACKET), since });
      this.#advance();
    });
    from.on("end", () => {
      this.#unsent.push({ packet: Buffer.alloc(0), since: performance.now() });
      this.#advance();
    });
  }

  /** Times are computed, not read, so a late timer delays no later packet. */
  #advance() {
    const now = performance.now();
    this.#send();
    for (let first = this.#unacknowledged[0]; first && first.due <= now; first = this.#unacknowledged[0]) {
      this.#unacknowledged.shift();
      this.#room += 2 * first.length;
      if (this.#unsent.length > 0) this.roomSince = Math.max(this.roomSince, first.due);
      this.#send();
    }
    const arrived: Buffer[] = [];
    for (let first = this.#travelling[0]; first && first.due <= now; first = this.#travelling[0]) {
      this.#travelling.shift();
      arrived.push(first.packet);
    }
    if (arrived.length > 0 && this.to.writable) this.to.write(Buffer.concat(arrived));
    if (arrived.at(-1)?.length === 0) this.to.end();

    clearTimeout(this.#timer);
    const next = Math.min(this.#travelling[0]?.due ?? Infinity, this.#unacknowledged[0]?.due ?? Infinity);
    if (next < Infinity) this.#timer = setTimeout(() => this.#advance(), next - now);
  }

  #send() {
    for (let first = this.#unsent[0]; first && first.packet.length <= this.#room; first = this.#unsent[0]) {
      this.#unsent.shift();
      const { packet, since } = first;
      this.#room -= packet.length;
      const sent = this.direction.send(packet.length, Math.max(since, this.roomSince));
      this.#travelling.push({ packet, due: sent + this.roundTripMs / 2 });
      this.#unacknowledged.push({ length: packet.length, due: sent + this.roundTripMs });
    }
  }
}

const BITS_A_MS = 10_000;
const PACKET = 1448;
/** Linux's. */
const INITIAL_WINDOW = 10 * PACKET;
