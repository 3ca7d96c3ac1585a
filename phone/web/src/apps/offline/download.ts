/** Copies a deployment's files to the phone. The version before stays in use until the last file is stored. */

import * as v from "valibot";
import { Violation } from "../../protocol/bytes";
import { parseJson } from "../../protocol/schemas";
import type { Link } from "../link";
import { StreamError } from "../port-stream";
import type { Tunnel } from "../tunnel";
import { type Answer, ask, readBody } from "./ask";
import type { FileEntry } from "./copy";
import { type CopyHandle, FILE_PIECE } from "./handle";
import { MAX_COPY_BYTES, MAX_COPY_FILES } from "./limits";
import type { SeenFiles } from "./seen-files";
import { nameOf } from "./store";

type ListedFile = v.InferOutput<typeof listing>["files"][number];

/** Does nothing if the copy has the link's version, and fails if another download of this app goes on. */
export async function downloadFiles(
  tunnel: Tunnel,
  handle: CopyHandle,
  link: Link,
  signal: AbortSignal,
  seen?: SeenFiles,
): Promise<void> {
  const { version } = link;
  if (handle.current?.files?.version === version) return;
  await seen?.quiet();
  signal.throwIfAborted();
  const waiting = { signal: AbortSignal.timeout(LOCK_WAIT_MS) };
  await navigator.locks.request(`wicket-copy ${nameOf(handle.key)}`, waiting, async () => {
    if (handle.current?.files?.version === version) return;
    await handle.sweepPieces();
    const entries = await new Download(tunnel, handle, version, signal, seen).run();
    await handle.edit((copy) => (copy.data ? { ...copy, files: { version, entries } } : copy));
    await handle.sweepPieces();
  });
}

export function fitsInCopy(files: ListedFile[]): boolean {
  const bytes = files.reduce((total, { size }) => total + size, 0);
  return files.length <= MAX_COPY_FILES && bytes <= MAX_COPY_BYTES;
}

class Download {
  readonly #entries = new Map<string, FileEntry>();

  constructor(
    private readonly tunnel: Tunnel,
    private readonly handle: CopyHandle,
    private readonly version: string,
    private readonly signal: AbortSignal,
    private readonly seen?: SeenFiles,
  ) {}

  /** Resolves to nothing if the app is too large. */
  async run(): Promise<Map<string, FileEntry> | undefined> {
    const json = await this.#get("/.wicket/files", (answer) => readBody(answer, MAX_LISTING));
    const { files } = parseJson(listing, new TextDecoder().decode(json));
    if (!fitsInCopy(files)) return undefined;
    const work = async (): Promise<void> => {
      for (let file = files.pop(); file; file = files.pop()) await this.#store(file);
    };
    // All must have stopped before the lock is let go.
    const outcomes = await Promise.allSettled(Array.from({ length: PARALLEL_FILES }, work));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    return this.#entries;
  }

  #store({ path, size }: ListedFile): Promise<void> {
    const store = async (answer: Answer): Promise<void> => {
      // The host refuses some odd names, to the app as well.
      if ([400, 404].includes(answer.status)) return;
      const bytes = await readBody(answer, size);
      if (bytes.length !== size) throw new Violation("Malformed");
      for (let start = 0; start < size; start += FILE_PIECE) {
        await this.handle.writePiece([this.version, path, start / FILE_PIECE], bytes.slice(start, start + FILE_PIECE));
      }
      this.#entries.set(path, { size, headers: answer.headers.filter(([name]) => KEPT_HEADERS.includes(name)) });
    };
    const target = path.split("/").map(encodeURIComponent).join("/");
    const seen = this.seen?.take(this.version, target);
    return seen ? store(seen) : this.#get(target, store);
  }

  /** A deployment ends the channel, so all that comes on one link is of that link's version. */
  #get<T>(target: string, use: (answer: Answer) => Promise<T>): Promise<T> {
    return ask(this.tunnel, { target, headers: ACCEPTS_GZIP }, this.signal, (answer) => {
      if (answer.link.version !== this.version) throw new StreamError("cut");
      return use(answer);
    });
  }
}

const listing = v.object({
  files: v.array(v.object({ path: v.string(), size: v.pipe(v.number(), v.safeInteger(), v.minValue(0)) })),
});
/** Room for the 20,000 files of the largest snapshot. */
const MAX_LISTING = 8 * 1024 * 1024;
/** It leaves most streams to the open app. */
const PARALLEL_FILES = 8;
/** Time for the download of a frame that has just closed to stop. One in a frozen tab may never. */
const LOCK_WAIT_MS = 3000;
const ACCEPTS_GZIP: [string, string][] = "DecompressionStream" in globalThis ? [["accept-encoding", "gzip"]] : [];
const KEPT_HEADERS = ["content-type", "etag", "last-modified"];
