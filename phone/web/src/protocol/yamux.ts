/** The client's side of yamux: many streams on one channel, each under its own flow control. */

import { ByteQueue } from "./byte-queue";
import { concat, readUint32, uint32, Violation } from "./bytes";
import { STREAM_WINDOW, Stream, StreamEnded } from "./yamux-stream";

export class Yamux {
  readonly #streams = new Map<number, Stream>();
  readonly #unread = new ByteQueue();
  #header?: Header;
  #nextId = 1;
  #ended?: Error;

  /** `send` gets whole frames, each of which fits one Noise message. */
  constructor(private readonly send: (frame: Uint8Array) => void) {}

  /** The host learns of a stream with its first bytes. */
  open(): Stream {
    if (this.#ended) throw this.#ended;
    const id = this.#nextId;
    this.#nextId += 2;
    let announced = false;
    const stream = new Stream({
      data: (bytes) => {
        this.#send({ type: DATA, flags: announced ? 0 : SYN, id, length: bytes.length }, bytes);
        announced = true;
      },
      window: (length) => this.#send({ type: WINDOW_UPDATE, flags: 0, id, length }),
      reset: () => {
        if (this.#streams.delete(id) && announced) this.#send({ type: WINDOW_UPDATE, flags: RST, id, length: 0 });
      },
    });
    this.#streams.set(id, stream);
    return stream;
  }

  ping(): void {
    this.#send({ type: PING, flags: SYN, id: 0, length: 0 });
  }

  /** Takes bytes from the host, split anywhere. After a throw the caller must end the channel. */
  push(bytes: Uint8Array): void {
    this.#unread.push(bytes);
    for (;;) {
      if (!this.#header && this.#unread.length < HEADER_LEN) return;
      this.#header ??= decodeHeader(this.#unread.take(HEADER_LEN));
      const header = this.#header;
      const bodyLength = header.type === DATA ? header.length : 0;
      if (this.#unread.length < bodyLength) return;
      this.#header = undefined;
      const body: Uint8Array[] = [];
      for (const left = this.#unread.length - bodyLength; this.#unread.length > left; )
        body.push(this.#unread.shift(this.#unread.length - left));
      this.#take(header, body);
    }
  }

  /** Fails every stream with `error`, once what it holds has been read. */
  close(error: Error): void {
    this.#ended ??= error;
    for (const stream of this.#streams.values()) stream.onEnd(error);
    this.#streams.clear();
  }

  #take({ type, flags, id, length }: Header, body: Uint8Array[]): void {
    if (type === GO_AWAY) throw new StreamEnded();
    if (type === PING) {
      if (!(flags & ACK)) this.#send({ type: PING, flags: ACK, id: 0, length });
      return;
    }
    // A host never opens a stream.
    if (flags & SYN) throw new Violation("Malformed");
    // Frames may still be on their way when a stream is reset.
    const stream = this.#streams.get(id);
    if (!stream) return;
    if (type === DATA) for (const piece of body) stream.onData(piece);
    else stream.onWindow(length);
    // A host sends FIN only when it has stopped reading too.
    if (flags & (FIN | RST)) stream.onEnd(new StreamEnded());
    if (flags & RST) this.#streams.delete(id);
  }

  #send({ type, flags, id, length }: Header, body: Uint8Array = new Uint8Array()): void {
    if (!this.#ended) this.send(concat(Uint8Array.of(VERSION, type, 0, flags), uint32(id), uint32(length), body));
  }
}

interface Header {
  type: number;
  flags: number;
  id: number;
  length: number;
}

function decodeHeader(bytes: Uint8Array): Header {
  const [version, type = 0, , flags = 0] = bytes;
  const length = readUint32(bytes, 8);
  if (version !== VERSION || type > GO_AWAY || (type === DATA && length > STREAM_WINDOW))
    throw new Violation("Malformed");
  return { type, flags, id: readUint32(bytes, 4), length };
}

const VERSION = 0;
const HEADER_LEN = 12;
const [DATA, WINDOW_UPDATE, PING, GO_AWAY] = [0, 1, 2, 3];
const [SYN, ACK, FIN, RST] = [1, 2, 4, 8];
