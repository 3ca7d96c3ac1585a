/** A relay in an attacker's hands: it stands before the real one, and chooses its tricks by a seed. */

import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { concat } from "../../phone/web/src/protocol/bytes";
import { dataFrame, dialFrame } from "../../phone/web/src/protocol/frames";
import { startDialling, startJoining } from "../../phone/web/src/protocol/handshakes";
import { fromSecretBytes } from "../../phone/web/src/protocol/keys";
import { encodeMessage } from "../../phone/web/src/protocol/messages";
import { listen } from "./ports";

const { WICKET_SEED, WICKET_SEEDS = 1 } = process.env;
export const SEEDS = WICKET_SEED ? [WICKET_SEED] : Array.from({ length: Number(WICKET_SEEDS) }, (_, seed) => `${seed}`);

export const ON_DATA = ["drop", "delay", "repeat", "reorder", "truncate", "alter", "splice"] as const;
const ON_DIALS = ["play host", "replay host", "say offline", "play phone", "replay phone"] as const;
export const TRICKS = [...ON_DATA, ...ON_DIALS, "guess code", "swallow letter", "old mail", "cut host"] as const;
type Trick = (typeof TRICKS)[number];
type Send = (frame: Uint8Array) => void;

/** One caller's connection, as it was recorded. */
interface Call {
  fromCaller: Buffer[];
  toCaller: Buffer[];
  /** How many of its first frames pass untouched. */
  spared: number;
}

export class HostileRelay {
  url = "";
  isHostile = false;
  /** It meddles with one data frame in so many. */
  framesPerTrick = 10;
  readonly used = new Map<Trick, number>();
  /** Every frame, in both directions. */
  readonly seen: Buffer[] = [];
  /** What hosts have told it, on channels under a key of its own. */
  readonly told: string[] = [];
  /** The hosts' public keys, by their ids. It would not learn even these by itself. */
  readonly hostKeys = new Map<string, Uint8Array>();
  readonly #calls: Call[] = [];
  readonly #letters: Buffer[] = [];
  readonly #sockets = new Set<WebSocket>();
  /** When each device's last call ended, by its ticket. */
  readonly #hungUpAt = new Map<string, number>();
  #drawn = 0;

  private constructor(
    private readonly upstream: string,
    private readonly seed: string,
  ) {}

  static async start(upstream: string, seed: string) {
    const [relay, server] = [new HostileRelay(upstream.replace("http", "ws"), seed), createServer((_, to) => to.end())];
    new WebSocketServer({ server }).on("connection", (client, { url = "" }) => relay.#carry(client, url));
    relay.url = `http://127.0.0.1:${await listen(server)}`;
    onTestFinished(() => {
      for (const socket of relay.#sockets) socket.terminate();
    });
    return relay;
  }

  readonly random = (length: number) =>
    new Uint8Array(
      createHash("shake256", { outputLength: length })
        .update(`${this.seed} ${this.#drawn++}`)
        .digest(),
    );

  below(limit: number) {
    return Buffer.from(this.random(4)).readUint32BE() % limit;
  }

  /** One time in so many, the one that it has used least. */
  #choose<T extends Trick>(tricks: readonly T[], oneIn: number): T | undefined {
    if (!this.isHostile || this.below(oneIn) > 0) return undefined;
    const count = (trick: T) => this.used.get(trick) ?? 0;
    const trick = this.#pick(tricks.filter((trick) => count(trick) === Math.min(...tricks.map(count))));
    if (trick) this.used.set(trick, count(trick) + 1);
    return trick;
  }

  #pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length || 1)];
  }

  #open(path: string, onFrame: (frame: Buffer) => void): [WebSocket, Send] {
    const [socket, early] = [new WebSocket(this.upstream + path), [] as Uint8Array[]];
    this.#sockets.add(socket);
    socket.on("error", () => {}).on("message", onFrame);
    socket.on("open", () => early.splice(0).map((frame) => socket.send(frame)));
    return [socket, (frame) => (socket.readyState === WebSocket.CONNECTING ? early.push(frame) : socket.send(frame))];
  }

  #carry(client: WebSocket, path: string) {
    const call: Call = { fromCaller: [], toCaller: [], spared: 0 };
    const toClient: Send = (frame) => client.send(frame);
    // An end that waits for a lost frame would only time out, and slowly.
    const cutSoon = () => setTimeout(() => client.terminate(), 300);
    const [relay, toRelay] = this.#open(path, (frame) => {
      this.seen.push(frame);
      call.toCaller.push(frame);
      if (path === "/v1/dial") return down(frame);
      if (frame[0] === COLLECTED || frame[0] === OPEN) this.#serveOldMail(toClient);
      if (frame[0] === OPEN && this.#choose(["cut host"], 25)) cutSoon();
      toClient(frame);
      if (frame[0] === CLAIMED && this.#choose(["guess code"], 1)) this.#guess(frame.toString("ascii", 1, 5));
    });
    const [up, down] = [this.#meddler(call, toRelay, cutSoon), this.#meddler(call, toClient, cutSoon)];
    this.#calls.push(call);
    let isFaked = false;
    client.on("message", (frame: Buffer) => {
      this.seen.push(frame);
      call.fromCaller.push(frame);
      if (frame[0] === POST) this.#letters.push(frame.subarray(66));
      if (frame[0] === POST && this.#choose(["swallow letter"], 2)) return toClient(Uint8Array.of(POSTED));
      if (frame[0] === DIAL_HOST && this.#hasBackedOff(client, frame)) call.spared = OPENING_FRAMES;
      if (frame[0] === DIAL_HOST && call.spared === 0 && this.#fake(frame, toClient)) {
        isFaked = true;
        cutSoon();
      }
      if (!isFaked) (path === "/v1/dial" ? up : toRelay)(frame);
    });
    client.on("error", () => {}).on("close", () => setTimeout(() => relay.terminate(), MAX_DELAY));
    relay.on("close", () => setTimeout(() => client.terminate(), MAX_DELAY));
  }

  /**
   * Any relay can keep a device out for ever, and left to chance this one would do so for minutes: it breaks most calls
   * before they have caught up, and the device then waits longer each time. So a device that has waited gets through.
   */
  #hasBackedOff(caller: WebSocket, dial: Buffer): boolean {
    const ticket = dial.toString("hex", 34, 66);
    caller.on("close", () => this.#hungUpAt.set(ticket, performance.now()));
    return performance.now() - (this.#hungUpAt.get(ticket) ?? Number.POSITIVE_INFINITY) >= LONG_PAUSE;
  }

  #meddler(call: Call, send: Send, cutSoon: () => void): Send {
    let [queue, held] = [Promise.resolve(), [] as Uint8Array[]];
    return (frame) => {
      const isSpared = call.fromCaller.length + call.toCaller.length <= call.spared;
      const trick = frame[0] === DATA && !isSpared ? this.#choose(ON_DATA, this.framesPerTrick) : undefined;
      const at = 5 + this.below(Math.max(frame.length - 5, 1));
      const instead = {
        drop: () => [],
        delay: () => [frame],
        repeat: () => [frame, frame],
        reorder: () => [],
        truncate: () => [frame.subarray(0, at)],
        alter: () => [Uint8Array.from(frame, (byte, index) => (index === at ? byte ^ (1 << this.below(8)) : byte))],
        splice: () => [dataFrame(this.#pick(this.seen.filter(([kind]) => kind === DATA))?.subarray(5) ?? frame)],
      };
      const [frames, pause] = [[...(trick ? instead[trick]() : [frame]), ...held], this.below(MAX_DELAY)];
      held = trick === "reorder" ? [frame] : [];
      if (trick === "delay") queue = queue.then(() => new Promise((done) => setTimeout(done, pause)));
      else if (trick) cutSoon();
      queue = queue.then(() => frames.forEach(send));
    };
  }

  /** Returns whether it has answered the dial itself. */
  #fake(dial: Buffer, toCaller: Send): boolean {
    const trick = this.#choose(ON_DIALS, 3);
    const earlier = this.#calls.filter(({ fromCaller: [first], toCaller }) => first?.[0] === DIAL_HOST && toCaller[1]);
    const { fromCaller = [], toCaller: replies = [] } = this.#pick(earlier) ?? {};
    if (trick === "play host") for (const length of [48, 80]) toCaller(dataFrame(this.random(length)));
    if (trick === "replay host") replies.forEach(toCaller);
    if (trick === "say offline") toCaller(concat(Uint8Array.of(REFUSED, OFFLINE), this.random(4)));
    if (trick === "replay phone") fromCaller.forEach(this.#open("/v1/dial", () => {})[1]);
    if (trick === "play phone") void this.#playPhone(dial.subarray(2, 34), dial.subarray(34, 66));
    return trick === "play host" || trick === "replay host" || trick === "say offline";
  }

  /** With a real phone's ticket. */
  async #playPhone(host: Buffer, ticket: Buffer) {
    const hostKey = this.hostKeys.get(host.toString("base64url")) ?? this.random(32);
    const { first, finish } = await startDialling(fromSecretBytes(this.random(32)), hostKey, this.random);
    let session: ReturnType<typeof finish> | undefined;
    const [, send] = this.#open("/v1/dial", async (frame) => {
      if (frame[0] !== DATA) return;
      if (session)
        return void this.told.push(Buffer.from(await (await session).open(frame.subarray(5))).toString("utf8", 4));
      session = finish(frame.subarray(5));
      const orders = [{ kind: "hello" }, { kind: "devices" }, { kind: "sign_out", id: "A".repeat(22) }] as const;
      send(dataFrame(await (await session).seal(concat(...orders.flatMap(encodeMessage)))));
    });
    send(dialFrame({ host, ticket }, first));
  }

  /** Fewer than would cancel the code, which it may always do. */
  async #guess(nameplate: string) {
    for (const secret of ["00000000", "11111111", "22222222"]) {
      const { first, finish } = await startJoining(
        { nameplate, secret },
        fromSecretBytes(this.random(32)),
        this.random,
      );
      let hasGuessed = false;
      const [, send] = this.#open("/v1/dial", async (frame) => {
        if (frame[0] !== DATA || frame.length === 6) return;
        if (hasGuessed) return void this.told.push("a guess was taken");
        hasGuessed = true;
        send(dataFrame((await finish(frame.subarray(5), { name: "Intruder" })).third));
      });
      send(dialFrame({ nameplate }, first));
    }
  }

  #serveOldMail(toHost: Send) {
    if (this.#letters.length === 0 || !this.#choose(["old mail"], 4)) return;
    for (const letter of this.#letters.slice(this.below(this.#letters.length)).slice(0, 8).reverse()) {
      toHost(concat(Uint8Array.of(LETTER), letter));
    }
  }
}

const [CLAIMED, DIAL_HOST, OPEN, DATA, REFUSED, POST, POSTED, LETTER, COLLECTED] = [6, 8, 10, 11, 14, 17, 18, 20, 21];
const OFFLINE = 9;
const MAX_DELAY = 200;
/** Less than the shortest pause of a client whose back-off has reached its ceiling. */
const LONG_PAUSE = 2000;
/** A page's handshake, its first requests and their replies. */
const OPENING_FRAMES = 20;
