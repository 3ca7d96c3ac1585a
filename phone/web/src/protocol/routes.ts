/** Where a host can be reached, as a card or a link says. */

import { type Card, MAX_RELAYS } from "../generated/protocol";

/** It has neither if this version knows none of the host's routes. */
export interface Routes {
  /** The origin of the wicket relay that it prefers. */
  relay?: string;
  /** Its other wicket relays. */
  spares?: string[];
  iroh?: IrohRoute;
}

export interface IrohRoute {
  id: string;
  /** The endpoint is at one of these origins. */
  relays: string[];
}

export function routesOf({ routes, iroh_id }: Card): Routes {
  const relays = routes.find((route) => route.kind === "iroh")?.relays;
  const [relay, ...spares] = routes.flatMap((route) => (route.kind === "relay" ? route.origin : []));
  return { relay, spares, iroh: relays && parseIrohRoute(iroh_id, relays) };
}

/** The preferred one first. */
export function relaysOf({ relay, spares = [] }: Routes): string[] {
  return relay ? [relay, ...spares].slice(0, MAX_RELAYS) : [];
}

export function parseIrohRoute(id: string, given: string[]): IrohRoute | undefined {
  if (!KEY.test(id) || given.length === 0 || given.length > MAX_IROH_RELAYS) return undefined;
  const relays = given.flatMap((relay) => parseOrigin(relay) ?? []);
  return relays.length === given.length ? { id, relays } : undefined;
}

/** A bare name means https. */
export function parseOrigin(text: string): string | undefined {
  const url = parseUrl(text.includes("://") ? text.trim() : `https://${text.trim()}`);
  return url && /^https?:$/.test(url.protocol) ? url.origin : undefined;
}

export function parseUrl(text: string): URL | undefined {
  try {
    return new URL(text);
  } catch {
    return undefined;
  }
}

export const MAX_IROH_RELAYS = 8;
/** 32 bytes in base64url. */
export const KEY = /^[\w-]{43}$/;
