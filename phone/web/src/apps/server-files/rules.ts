/** Decides which of a server app's responses may be kept, and how a kept one is checked. */

import type { HttpHead } from "../messages";

type Headers = [name: string, value: string][];

/** A request with a condition or a range of its own needs the server's own answer. */
export function isPlainGet({ method, target, headers }: HttpHead): boolean {
  const isSpecial = headers.some(([name]) => /^(if-|range$)/i.test(name));
  return method === "GET" && !isSpecial && !target.startsWith("/.wicket/");
}

/** Pages and data are not kept: they are what is private in an app, and they change too often to gain much. */
export function mayKeep(status: number, headers: Headers): boolean {
  const isAsset = ASSET_TYPE.test(header(headers, "content-type"));
  const forbidsIt = /\bno-store\b/i.test(header(headers, "cache-control"));
  return status === 200 && isAsset && !forbidsIt && etagOf(headers) !== "";
}

/** Empty if there is none. A date will not do, since servers also answer 304 for a file that an older one has replaced. */
export function etagOf(headers: Headers): string {
  return header(headers, "etag");
}

/** The headers of a 304 replace the kept ones, except for those that describe the kept body. */
export function refreshed(kept: Headers, notModified: Headers): Headers {
  const news = notModified.filter(([name]) => !/^content-(length|encoding|type)$/i.test(name));
  const replaced = new Set(news.map(([name]) => name.toLowerCase()));
  return [...kept.filter(([name]) => !replaced.has(name.toLowerCase())), ...news];
}

function header(headers: Headers, name: string): string {
  return headers.flatMap(([given, value]) => (given.toLowerCase() === name ? [value] : [])).join(", ");
}

const ASSET_TYPE = /^(image\/|font\/|text\/css\b|(text|application)\/(x-)?javascript\b|application\/wasm\b)/i;
