/** Stores the files of a server app that the phone has fetched. The oldest make room for new ones. */

import type { Bytes } from "../../protocol/bytes";
import { hasOrigin, type Owner } from "../assignments";
import { serverFiles } from "../kept";
import { POOL_LOCK } from "../pool";

export interface KeptFile {
  target: string;
  /** The app's version. Another version's server may give the same validator to other content. */
  version: string;
  headers: [name: string, value: string][];
  body: Bytes;
}

/** In the order in which the files were stored. */
type Sizes = [target: string, size: number][];

/** Nothing if the browser has lost the file, or does not give it soon. */
export function readFile({ host, app }: Owner, target: string): Promise<KeptFile | undefined> {
  const reading = serverFiles.run("readonly", (store) => store("files").get([host, app, target]));
  const givenUp = new Promise<undefined>((resolve) => setTimeout(resolve, READ_TIMEOUT_MS));
  return Promise.race([reading.catch(() => undefined), givenUp]);
}

export async function writeFiles(owner: Owner, files: KeptFile[]): Promise<void> {
  const key = [owner.host, owner.app];
  await navigator.locks.request(POOL_LOCK, async () => {
    if (!(await hasOrigin(owner))) return;
    await serverFiles.run("readwrite", async (store) => {
      const sizes = new Map<string, number>((await store("sizes").get(key)) ?? []);
      for (const file of files) {
        sizes.delete(file.target);
        sizes.set(file.target, sizeOf(file));
        await store("files").put(file, [...key, file.target]);
      }
      let total = [...sizes.values()].reduce((sum, size) => sum + size, 0);
      for (const [target, size] of sizes) {
        if (total <= MAX_KEPT_BYTES) break;
        total -= size;
        sizes.delete(target);
        await store("files").delete([...key, target]);
      }
      await store("sizes").put([...sizes] satisfies Sizes, key);
    });
  });
}

export function sizeOf({ target, headers, body }: KeptFile): number {
  return Math.max(MIN_COUNTED_BYTES, target.length + headers.flat().join("").length + body.length);
}

/** For each app. It is the same as for a folder app's copy. */
export const MAX_KEPT_BYTES = 25 * 1024 * 1024;
/** So that the number of small files is bounded too, at 3,200. */
const MIN_COUNTED_BYTES = 8 * 1024;
/** iOS can leave a database without answers, and each of the app's requests waits for a read. */
const READ_TIMEOUT_MS = 1000;
