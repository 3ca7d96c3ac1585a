/** Puts the shim's tag into an HTML document as it streams by, before anything that can run. */

import { SHIM_PATH } from "../../src/apps/origins";
import type { Bytes } from "../../src/protocol/bytes";
import type { PageKind } from "../page-kind";

/** The most that is held back while a comment or a tag of the preamble is unfinished. */
export const MAX_PREAMBLE = 64 * 1024;

/** It works on bytes, so the document keeps its encoding, whichever that is. */
export function injectShim(nonce: string, kind?: PageKind): TransformStream<Bytes, Bytes> {
  const tag = `<script src="${SHIM_PATH}" nonce="${nonce}"${kind ? ` data-kind="${kind}"` : ""}></script>`;
  let held: Bytes | undefined = new Uint8Array();

  function release(controller: TransformStreamDefaultController<Bytes>, isLast: boolean): void {
    if (!held) return;
    const { mark, width, low } = encodingOf(held);
    let text = "";
    for (let at = mark; at + width <= Math.min(held.length, MAX_PREAMBLE); at += width) {
      text += width === 2 && held[at + 1 - low] ? "?" : String.fromCharCode(held[at + low] ?? 0);
    }
    const end = preambleEnd(text);
    const mayGoOn = held.length < LONGEST_MARK || UNFINISHED.test(text.slice(end));
    if (mayGoOn && !isLast && held.length < MAX_PREAMBLE) return;

    const cut = mark + end * width;
    const joined = new Uint8Array(held.length + tag.length * width);
    joined.set(held.subarray(0, cut));
    for (let index = 0; index < tag.length; index++) joined[cut + index * width + low] = tag.charCodeAt(index);
    joined.set(held.subarray(cut), cut + tag.length * width);
    held = undefined;
    controller.enqueue(joined);
  }

  return new TransformStream({
    transform(chunk, controller) {
      if (!held) return controller.enqueue(chunk);
      const longer = new Uint8Array(held.length + chunk.length);
      longer.set(held);
      longer.set(chunk, held.length);
      held = longer;
      release(controller, false);
    },
    flush: (controller) => release(controller, true),
  });
}

/** The length of the byte order mark, the bytes in a unit, and which of them holds an ASCII character. */
function encodingOf([first, second, third]: Bytes): { mark: number; width: number; low: number } {
  if (first === 0xff && second === 0xfe) return { mark: 2, width: 2, low: 0 };
  if (first === 0xfe && second === 0xff) return { mark: 2, width: 2, low: 1 };
  return { mark: first === 0xef && second === 0xbb && third === 0xbf ? 3 : 0, width: 1, low: 0 };
}

/** A script before the doctype would bring quirks mode, and one before <head> would cost that its attributes. */
function preambleEnd(text: string): number {
  let end = 0;
  for (const [token] of text.matchAll(PREAMBLE)) end += token.length;
  return end;
}

const LONGEST_MARK = 3;
const PREAMBLE =
  /[\t\n\f\r ]+|<!--(?:-?>|.*?--!?>)|<(?:!doctype|\?)[^>]*>|<(?:html|head)(?=[\s/>])(?:=\s*"[^"]*"|=\s*'[^']*'|=(?!\s*["'])|[^>=])*>/gisy;
/** What follows the preamble so far may yet turn out to be more of it. */
const UNFINISHED = /^(?:$|<[!a-z-]{0,7}$|<!--|<!doctype|<\?|<(?:html|head)[\s/])/i;
