/** Saves one of the app's files. A browser would fetch a download link itself, past the worker. */

import type { Bridge } from "../bridge";

export async function download(url: string, suggested: string, bridge: Bridge): Promise<void> {
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(response.statusText);
    const link = document.createElement("a");
    link.download = nameIn(response.headers.get("content-disposition") ?? "") || suggested || lastSegment(url);
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), KEPT_MS);
  } catch {
    bridge.notify("The file could not be downloaded.");
  }
}

function nameIn(disposition: string): string | undefined {
  const encoded = /filename\*=utf-8'[^']*'([^;\s]+)/i.exec(disposition)?.[1];
  const [, quoted, bare] = /filename=(?:"([^"]*)"|([^;\s]+))/i.exec(disposition) ?? [];
  return encoded ? unescaped(encoded) : (quoted ?? bare);
}

export function lastSegment(url: string): string {
  return unescaped(new URL(url).pathname.split("/").pop() || "download");
}

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** Safari reads the file only after the person has agreed to save it. */
const KEPT_MS = 60_000;
