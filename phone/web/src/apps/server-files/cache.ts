/**
 * Spares a server app's unchanged files a second download, since a browser does not store what a worker gives it.
 *
 * Every request still goes to the host. A kept file is used only after the app's server has answered 304, so it is never
 * stale, and the host still decides who gets it.
 */

import { type Bytes, concat } from "../../protocol/bytes";
import type { Owner } from "../assignments";
import type { Listener, Observers } from "../exchange";
import type { HttpHead } from "../messages";
import { Reply } from "../offline/reply";
import type { PortStream } from "../port-stream";
import { etagOf, isPlainGet, mayKeep, refreshed } from "./rules";
import { type KeptFile, MAX_KEPT_BYTES, readFile, sizeOf, writeFiles } from "./store";

/** Sends a request to the host, and its response to the app. */
type Send = (request: HttpHead, observers?: Observers) => Promise<void>;

export class FileCache {
  #unwritten: KeptFile[] = [];
  /** What is being collected or waits to be written. */
  #heldBytes = 0;

  constructor(private readonly owner: Owner) {}

  async answer(request: HttpHead, portStream: PortStream, send: Send): Promise<void> {
    if (!isPlainGet(request)) return send(request);
    // A page is never kept, and all else waits for it.
    const isPage = request.headers.some(([name, value]) => /^accept$/i.test(name) && value.startsWith("text/html"));
    const kept = isPage ? undefined : await readFile(this.owner, request.target);
    if (!kept) return this.#fetch(request, send);

    let reply: Reply | undefined;
    const conditional: HttpHead = {
      ...request,
      headers: [...request.headers, ["if-none-match", etagOf(kept.headers)]],
    };
    await this.#fetch(conditional, send, (head, link) => {
      if (head.status !== 304) return false;
      if (link.version === kept.version) {
        reply = new Reply(request, portStream, link.network, () => send(request));
        reply.start(200, refreshed(kept.headers, head.headers));
      }
      return true;
    });
    if (reply) {
      await reply.write(kept.body);
      return reply.end();
    }
    if (!portStream.hasSentHead) return this.#fetch(request, send);
  }

  async #fetch(request: HttpHead, send: Send, withholds?: Observers["withholds"]): Promise<void> {
    const pieces: Bytes[] = [];
    let length = 0;
    let isWanted: boolean | undefined;
    const listener: Listener = ({ status, headers }, { version }, { kind, bytes }) => {
      isWanted ??= mayKeep(status, headers);
      isWanted &&= length + bytes.length <= MAX_FILE_BYTES && this.#heldBytes + bytes.length <= MAX_KEPT_BYTES;
      if (!isWanted) return;
      if (kind === "end") return this.#keep({ target: request.target, version, headers, body: concat(...pieces) });
      pieces.push(bytes.slice());
      length += bytes.length;
      this.#heldBytes += bytes.length;
    };
    try {
      await send(request, { listener, withholds });
    } finally {
      this.#heldBytes -= length;
    }
  }

  #keep(file: KeptFile): void {
    this.#heldBytes += sizeOf(file);
    if (this.#unwritten.push(file) === 1) setTimeout(() => void this.#write(), WRITE_DELAY_MS);
  }

  async #write(): Promise<void> {
    const files = this.#unwritten;
    this.#unwritten = [];
    // A file that was not stored is simply downloaded again.
    await writeFiles(this.owner, files).catch(() => {});
    for (const file of files) this.#heldBytes -= sizeOf(file);
  }
}

/** As sent, which for a script is after compression. A larger file would push out too many others. */
const MAX_FILE_BYTES = 4 * 1024 * 1024;
/** Writing waits until a page has most likely loaded, and then stores all its files in one transaction. */
const WRITE_DELAY_MS = 500;
