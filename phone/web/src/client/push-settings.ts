/** What this phone has chosen about notifications. Nothing is stored while they are off. */

import * as v from "valibot";
import { USUAL_DELAY } from "../generated/protocol";
import { toBase64Url } from "../protocol/bytes";

export type PushSettings = v.InferOutput<typeof stored>;

export function loadSettings(): PushSettings | undefined {
  try {
    return v.parse(stored, JSON.parse(localStorage.getItem(KEY) ?? ""));
  } catch {
    return undefined;
  }
}

export function saveSettings(settings?: PushSettings): void {
  if (settings) localStorage.setItem(KEY, JSON.stringify(settings));
  else localStorage.removeItem(KEY);
}

/** With a new VAPID key. Each host gets its secret half, so it has to be one that can be exported. */
export async function withNewKey(earlier?: PushSettings): Promise<PushSettings> {
  const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
  const { d: secret = "" } = await crypto.subtle.exportKey("jwk", pair.privateKey);
  const point = toBase64Url(new Uint8Array(await crypto.subtle.exportKey("raw", pair.publicKey)));
  return {
    showsCommand: false,
    delay: USUAL_DELAY,
    muted: {},
    apps: {},
    ...earlier,
    vapid: { secret, point },
    toldHosts: [],
  };
}

const KEY = "wicket-notifications";
const stored = v.object({
  vapid: v.object({ secret: v.string(), point: v.string() }),
  /** The hosts that have been given that key. */
  toldHosts: v.array(v.string()),
  showsCommand: v.boolean(),
  /** In seconds. */
  delay: v.number(),
  /** Fleets, by host. */
  muted: v.record(v.string(), v.array(v.string())),
  /** The ids of the mini apps that may notify, by host. */
  apps: v.optional(v.record(v.string(), v.array(v.string())), {}),
});
