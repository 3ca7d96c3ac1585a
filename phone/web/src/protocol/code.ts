/** Pairing codes and links, as people type and paste them. */

import { ALPHABET, CODE_LEN, NAMEPLATE_LEN } from "../generated/protocol";

export interface Code {
  nameplate: string;
  secret: string;
}

export interface Link {
  code: Code;
  /** The origin of the relay where the host waits. */
  relay: string;
  /** Set where the link said so. A typed code says nothing. */
  isForGuest?: true;
}

export type Mistake = "Length" | "Character" | "NoCode" | "Route" | "ForHost";

/** Forgives lower case, spaces, any dashes, O for 0, and I or L for 1. */
export function parseCode(text: string): Code | Mistake {
  const symbols = text
    .replace(/[\s\u2010-\u2015\u2212-]/g, "")
    // Only ASCII, since other letters can have ASCII capitals.
    .replace(/[a-z]/g, (letter) => letter.toUpperCase())
    .replace(/O/g, "0")
    .replace(/[IL]/g, "1");
  if ([...symbols].some((symbol) => !ALPHABET.includes(symbol))) return "Character";
  if (symbols.length !== CODE_LEN) return "Length";
  return { nameplate: symbols.slice(0, NAMEPLATE_LEN), secret: symbols.slice(NAMEPLATE_LEN) };
}

export function parseLink(text: string): Link | Mistake {
  const url = parseUrl(text.trim());
  const parameters = new URLSearchParams(url?.hash.slice(1));
  const given = parameters.get("c");
  if (!url || given === null) return "NoCode";
  if (parameters.get("for") === "host") return "ForHost";
  const code = parseCode(given);
  if (typeof code === "string") return code;
  const relay = parseOrigin(parameters.get("r") ?? url.href);
  if (!relay) return "Route";
  return parseInvitation(text) ? { code, relay, isForGuest: true } : { code, relay };
}

/** What a guest's link says besides its code, which the link for installing lacks. It proves nothing. */
export function parseInvitation(text: string): { relay?: string } | undefined {
  const parameters = new URLSearchParams(parseUrl(text.trim())?.hash.slice(1));
  if (parameters.get("for") !== "guest") return undefined;
  return { relay: parseOrigin(parameters.get("r") ?? "") };
}

/** A bare name means https. */
export function parseOrigin(text: string): string | undefined {
  const url = parseUrl(text.includes("://") ? text.trim() : `https://${text.trim()}`);
  return url && /^https?:$/.test(url.protocol) ? url.origin : undefined;
}

function parseUrl(text: string): URL | undefined {
  try {
    return new URL(text);
  } catch {
    return undefined;
  }
}
