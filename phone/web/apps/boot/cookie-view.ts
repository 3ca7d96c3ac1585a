/** What `document.cookie` shows: the host's jar, with the writes that have not yet reached it laid over. */

import type { ToFrame } from "../../src/apps/messages";
import type { ScriptCookie } from "../../src/generated/protocol";

/** Browsers ignore a longer one too. */
export const MAX_COOKIE = 4096;

interface Write extends ScriptCookie {
  number: number;
  expires: number;
}

export class CookieView {
  #jar: ScriptCookie[] = [];
  #pending: Write[] = [];
  #count = 0;

  update({ cookies, written }: ToFrame): void {
    this.#jar = cookies;
    this.#pending = this.#pending.filter(({ number }) => number > written);
  }

  read(path: string, now: number): string {
    const all = new Map<string, ScriptCookie & { expires?: number }>();
    for (const cookie of [...this.#jar, ...this.#pending]) all.set(`${cookie.name};${cookie.path}`, cookie);
    return [...all.values()]
      .filter((cookie) => (cookie.expires ?? Infinity) > now && isBeneath(path, cookie.path))
      .sort((a, b) => b.path.length - a.path.length)
      .map(({ name, value }) => (name ? `${name}=${value}` : value))
      .join("; ");
  }

  /** Whether the write counts, and so must be sent to the host. */
  write(pagePath: string, text: string, now: number): boolean {
    const [pair = "", ...rest] = text.split(";");
    const attributes = new Map(rest.map(halves).map(([name, value]) => [name.toLowerCase(), value]));
    if (text.length > MAX_COOKIE || attributes.has("httponly")) return false;
    const [name, value] = pair.includes("=") ? halves(pair) : ["", pair.trim()];
    const given = attributes.get("path");
    const path = given?.startsWith("/") ? given : pagePath.slice(0, pagePath.lastIndexOf("/")) || "/";
    this.#pending.push({ name, value, path, expires: expiry(attributes, now), number: ++this.#count });
    return true;
  }
}

function halves(text: string): [string, string] {
  const [name = "", ...value] = text.split("=");
  return [name.trim(), value.join("=").trim()];
}

function expiry(attributes: Map<string, string>, now: number): number {
  const maxAge = attributes.get("max-age") ?? "";
  if (/^-?\d+$/.test(maxAge)) return now + Number(maxAge) * 1000;
  const date = Date.parse(attributes.get("expires") ?? "");
  return Number.isNaN(date) ? Infinity : date;
}

function isBeneath(path: string, base: string): boolean {
  return path === base || path.startsWith(base.endsWith("/") ? base : `${base}/`);
}
