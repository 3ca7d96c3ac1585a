/** Tells this version's files from another's. Their names are fixed, and a server may be halfway through an upload. */

import { type BuiltFile, PAGE } from "../src/shell/contract";

export async function isOfVersion(bytes: Uint8Array, file: BuiltFile, stamp: string): Promise<boolean> {
  // Some static hosts rewrite HTML. An exact check would hold their phones on an old version for ever.
  if (file.name === PAGE) {
    const page = new TextDecoder().decode(bytes);
    return page.includes(stamp) && file.holes.every(({ text }) => page.includes(`${text};`));
  }
  // Some recompress pictures too, and an icon of any version will do.
  if (/\.(png|svg)$/.test(file.name)) return true;
  const fixed: BlobPart[] = [];
  let at = 0;
  for (const { after, text } of file.holes) {
    fixed.push(bytes.slice(at, at + after));
    at += after;
    for (const byte of new TextEncoder().encode(text)) if (bytes[at++] !== byte) return false;
  }
  fixed.push(bytes.slice(at));
  return (await sha256(new Blob(fixed))) === file.sha256;
}

export async function sha256(content: Blob): Promise<string> {
  const digest = await crypto.subtle.digest("SHA-256", await content.arrayBuffer());
  return btoa(String.fromCharCode(...new Uint8Array(digest)));
}
