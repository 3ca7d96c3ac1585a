/** Loads iroh, which is larger than all the rest of the app, once a route needs it. */

import instantiate from "../../../wasm/generated/iroh";
import type { Routes } from "../protocol/routes";
import { Cut } from "./pipe";

/** After a failure, the next call tries again. */
export function loadIroh(): Promise<void> {
  loading ??= download().catch(() => {
    loading = undefined;
    throw new Cut({ why: "no_wasm" });
  });
  return loading;
}

/** A relay that serves this page could not serve iroh at the moment when that has to take over. */
export function prepareFallback({ relay, iroh }: Routes): void {
  if (iroh && relay && relay === globalThis.location?.origin) loadIroh().catch(() => undefined);
}

async function download(): Promise<void> {
  // Lockdown Mode has none, and would fetch the file anew at every try.
  if (typeof WebAssembly === "undefined") throw new Error("no WebAssembly");
  const url = new URL("../../../wasm/generated/iroh_bg.wasm", import.meta.url);
  // The name is fixed, so a cached copy could be another version's.
  const response = await fetch(url, { cache: "no-cache", signal: AbortSignal.timeout(LONGEST_DOWNLOAD_MS) });
  // Compiling it as a stream would need the right media type, which not every static host sends.
  await instantiate({ module_or_path: await response.arrayBuffer() });
}

let loading: Promise<void> | undefined;
/** Enough for 2 MB at 150 kbit/s. */
const LONGEST_DOWNLOAD_MS = 120_000;
