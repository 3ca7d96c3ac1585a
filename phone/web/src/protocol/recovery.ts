/** Recovery links: a key that can only sign the owner's devices out, and the hosts to say that to. */

import { type HostId, MAX_HOSTS, type NoiseKey } from "../generated/protocol";
import { fromBase64Url } from "./bytes";

export interface RecoveryLink {
  secret: Uint8Array;
  hosts: { id: HostId; noiseKey: NoiseKey; relay: string; name: string }[];
}

/** Nothing if the fragment is not a recovery link's at all. One that is cut short leaves no host out unnoticed. */
export function parseRecovery(fragment: string): RecoveryLink | "Damaged" | undefined {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  const [secret, given] = [parameters.get("recovery"), parameters.getAll("h")];
  if (secret === null && given.length === 0) return undefined;
  const hosts = given.flatMap((text) => {
    const [, id, noiseKey, relay, name] = HOST.exec(text) ?? [];
    return id && noiseKey && relay && name ? { id, noiseKey, relay, name } : [];
  });
  const isWhole = hosts.length === given.length && hosts.length > 0 && hosts.length <= MAX_HOSTS;
  return isWhole && secret !== null && KEY.test(secret) ? { secret: fromBase64Url(secret), hosts } : "Damaged";
}

const KEY = /^[\w-]{43}$/;
const HOST = /^([\w-]{43}) ([\w-]{43}) (\S+) (.+)$/s;
