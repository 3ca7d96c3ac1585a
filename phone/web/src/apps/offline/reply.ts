/** A request that wicket answers in the host's place. */

import { type Bytes, utf8 } from "../../protocol/bytes";
import type { Listener } from "../exchange";
import type { HttpHead } from "../messages";
import { BODY_PIECE, type PortStream, StreamError } from "../port-stream";

type Headers = [string, string][];

export class Reply {
  readonly path: string;
  readonly isRead: boolean;

  /** `network` is what the app was granted. `passOn` leaves the request to the host after all. */
  constructor(
    readonly request: HttpHead,
    private readonly portStream: PortStream,
    private readonly network: string[],
    readonly passOn: (listener?: Listener) => Promise<void>,
  ) {
    this.path = request.target.split("?")[0] ?? "";
    this.isRead = ["GET", "HEAD"].includes(request.method);
  }

  /** Aborts when the app no longer listens. */
  get signal(): AbortSignal {
    return this.portStream.signal;
  }

  get hasStarted(): boolean {
    return this.portStream.hasSentHead;
  }

  /** Empty if the request has no such header. */
  header(name: string): string {
    return this.request.headers.find(([given]) => given.toLowerCase() === name)?.[1] ?? "";
  }

  /** Nothing if it has more than `most` bytes. */
  async readBody(most: number): Promise<Bytes | undefined> {
    const { length } = this.request;
    if (length > most) return undefined;
    const body = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      const { bytes } = await this.portStream.receive();
      if (bytes.length === 0 || filled + bytes.length > length) throw new StreamError("malformed");
      body.set(bytes, filled);
      filled += bytes.length;
    }
    return body;
  }

  start(status: number, headers: Headers): void {
    this.portStream.sendHead({ status, headers, network: this.network });
  }

  async write(bytes: Bytes): Promise<void> {
    for (let sent = 0; sent < bytes.length; sent += BODY_PIECE) {
      await this.portStream.send({ kind: "piece", bytes: bytes.subarray(sent, sent + BODY_PIECE) });
    }
  }

  end(): Promise<void> {
    return this.portStream.send({ kind: "end", bytes: new Uint8Array() });
  }

  async whole(status: number, type: string, text: string, headers: Headers = []): Promise<void> {
    const body = utf8(text);
    this.start(status, [...ownHeaders(type), ["content-length", String(body.length)], ...headers]);
    await this.write(body);
    await this.end();
  }

  plain(status: number, text = "", headers: Headers = []): Promise<void> {
    return this.whole(status, "text/plain; charset=utf-8", text, headers);
  }
}

export function ownHeaders(type: string): Headers {
  return [
    ["content-type", type],
    ["cache-control", "no-store"],
    ["x-content-type-options", "nosniff"],
  ];
}
