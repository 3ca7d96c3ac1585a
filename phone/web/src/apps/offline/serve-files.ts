/** Answers a request for a file from the copy. */

import { StreamError } from "../port-stream";
import type { FileEntry } from "./copy";
import { type CopyHandle, FILE_PIECE } from "./handle";
import { findFile, parseRange } from "./paths";
import type { Reply } from "./reply";

export async function serveFile(
  reply: Reply,
  handle: CopyHandle,
  version: string,
  entries: Map<string, FileEntry>,
): Promise<void> {
  const found = findFile(entries, reply.request.target, reply.header("accept").includes("text/html"));
  if (found && "redirect" in found) return reply.plain(307, "", [["location", found.redirect]]);
  const entry = found && entries.get(found.file);
  if (!found || !entry) return reply.plain(404, "There is no such page.");

  const { size } = entry;
  const range = parseRange(reply.header("range"), size);
  const { start, end } = range ?? { start: 0, end: size };
  if (range && start >= end) return reply.plain(416, "", [["content-range", `bytes */${size}`]]);
  const headers = [...entry.headers];
  headers.push(["accept-ranges", "bytes"], ["content-length", String(end - start)]);
  if (range) headers.push(["content-range", `bytes ${start}-${end - 1}/${size}`]);
  reply.start(range ? 206 : 200, headers);

  for (let at = start - (start % FILE_PIECE); at < end && reply.request.method === "GET"; at += FILE_PIECE) {
    const piece = await handle.readPiece([version, found.file, at / FILE_PIECE]);
    if (!piece) throw new StreamError("cut");
    await reply.write(piece.subarray(Math.max(0, start - at), end - at));
  }
  await reply.end();
}
