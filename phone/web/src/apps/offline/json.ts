/** Handles values as the text that the host wrote, since their ETags are made from that text. */

import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { utf8 } from "../../protocol/bytes";

/** The text of each member of an object. `json` must be valid. */
export function splitObject(json: string): Map<string, string> {
  const members = new Map<string, string>();
  let depth = 0;
  let isInString = false;
  let start = 0;
  let name: string | undefined;
  for (let at = 0; at < json.length; at++) {
    const character = json.charAt(at);
    if (isInString) {
      if (character === "\\") at++;
      else if (character === '"') isInString = false;
      continue;
    }
    if (character === '"') isInString = true;
    if ("{[".includes(character)) depth++;
    if (depth === 1 && "{:,}".includes(character)) {
      const text = json.slice(start, at).trim();
      if (character === ":") name = JSON.parse(text);
      else if (name !== undefined) members.set(name, text);
      start = at + 1;
    }
    if ("}]".includes(character)) depth--;
  }
  return members;
}

/** In the host's order of keys. */
export function joinObject(members: Map<string, string>): string {
  const names = [...members.keys()].sort();
  return `{${names.map((name) => `${JSON.stringify(name)}:${members.get(name)}`).join()}}`;
}

export function etagOf(json: string): string {
  return `"${bytesToHex(sha256(utf8(json)).subarray(0, 16))}"`;
}
