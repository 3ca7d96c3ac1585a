/** What wicket's page does to a response's body: joining its pieces, unpacking it, and keeping it for the copy. */

import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import type { Link } from "../src/apps/link";
import { type Answer, readBody } from "../src/apps/offline/ask";
import { SeenFiles } from "../src/apps/offline/seen-files";
import { joinedParts } from "../src/apps/parts";
import { MAX_PIECE } from "../src/generated/protocol";
import { ByteQueue } from "../src/protocol/byte-queue";
import { type Bytes, utf8 } from "../src/protocol/bytes";
import { encodePart } from "../src/protocol/stream-frames";

/** A stream with pieces of these lengths. `after` is what a read beyond them gives. */
function streamOf(lengths: number[], after: () => Promise<Bytes>) {
  const queue = new ByteQueue();
  for (const length of lengths) queue.push(encodePart({ kind: "piece", bytes: new Uint8Array(length) }));
  return joinedParts({ read: async (length) => (queue.length > 0 ? queue.take(length) : after()) });
}

async function lengthsOf(parts: ReturnType<typeof joinedParts>, count: number) {
  const lengths: number[] = [];
  while (lengths.length < count) lengths.push((await parts.next()).value.bytes.length);
  return lengths;
}

test("large pieces are joined up to a part's limit, and none waits for a piece that does not come", async () => {
  const parts = streamOf([10, 20, 60_000, 60_000, MAX_PIECE, 60_000], () => new Promise(() => {}));
  expect(await lengthsOf(parts, 5)).toEqual([10, 20, 120_000, MAX_PIECE, 60_000]);
});

test("what came before a cut is passed on, and then the cut", async () => {
  const parts = streamOf([60_000, 60_000], () => Promise.reject(new Error("cut")));
  expect(await lengthsOf(parts, 1)).toEqual([120_000]);
  await expect(parts.next()).rejects.toThrow("cut");
});

function packed(bytes: Uint8Array): Answer {
  async function* body() {
    yield new Uint8Array(bytes);
  }
  return { status: 200, headers: [["content-encoding", "gzip"]], cookies: [], link: {} as Link, body: body() };
}

test("a compressed file is unpacked up to its listed size, and refused beyond it or if it is cut short", async () => {
  for (const file of [Buffer.alloc(100_000), randomBytes(100_000)]) {
    expect(file.equals(await readBody(packed(gzipSync(file)), file.length))).toBe(true);
    await expect(readBody(packed(gzipSync(file)), file.length - 1)).rejects.toThrow("Malformed");
    await expect(readBody(packed(gzipSync(file).subarray(0, -4)), file.length)).rejects.toThrow();
  }
});

test("the copy reuses only whole files of its version, within a limit", async () => {
  const seen = new SeenFiles();
  const fetch = (target: string, { status = 200, bytes = utf8("text"), ends = true } = {}) =>
    seen.record(target, async (listener) => {
      const [head, link] = [{ status, headers: [], cookies: [] }, { version: "1" } as Link];
      listener(head, link, { kind: "piece", bytes });
      if (ends) listener(head, link, { kind: "end", bytes: utf8("") });
    });
  await fetch("/whole?v=2");
  await fetch("/old");
  await fetch("/range", { status: 206 });
  await fetch("/cut", { ends: false });
  await fetch("/huge", { bytes: new Uint8Array(8 * 1024 * 1024) });

  const whole = seen.take("1", "/whole");
  expect(whole && (await readBody(whole, 4))).toEqual(utf8("text"));
  expect(seen.take("2", "/old")).toBeUndefined();
  expect(["/range", "/cut", "/huge"].filter((path) => seen.take("1", path))).toEqual([]);
});
