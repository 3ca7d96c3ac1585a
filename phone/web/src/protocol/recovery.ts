/** Recovery links: a key that can only sign the owner's devices out, and the hosts to say that to. */

import { type HostId, MAX_HOSTS, type NoiseKey } from "../generated/protocol";
import { fromBase64Url } from "./bytes";
import { KEY, parseIrohRoute, parseOrigin, type Routes } from "./routes";

export interface RecoveryLink {
  secret: Uint8Array;
  hosts: (Routes & { id: HostId; noiseKey: NoiseKey; name: string })[];
}

/** Nothing if the fragment is not a recovery link's at all. One that is cut short leaves no host out unnoticed. */
export function parseRecovery(fragment: string): RecoveryLink | "Damaged" | undefined {
  const parameters = new URLSearchParams(fragment.replace(/^#/, ""));
  const [secret, given] = [parameters.get("recovery"), parameters.getAll("h")];
  if (secret === null && given.length === 0) return undefined;
  const endpoints = parameters.getAll("i").map((text) => {
    const [host, id = "", ...relays] = text.split(" ");
    return { host, route: parseIrohRoute(id, relays) };
  });
  const hosts = given.flatMap((text) => {
    const [, id, noiseKey, origin, name] = HOST.exec(text) ?? [];
    const relay = origin === NO_RELAY ? undefined : origin;
    const iroh = endpoints.find(({ host }) => host === id)?.route;
    const spares = parameters
      .getAll("s")
      .flatMap((text) => (text.startsWith(`${id} `) ? text.split(" ").slice(1) : []));
    const areOrigins = spares.concat(relay ?? []).every((text) => parseOrigin(text) === text);
    return id && noiseKey && name && (relay || iroh) && areOrigins
      ? { id, noiseKey, relay, spares: spares[0] ? spares : undefined, iroh, name }
      : [];
  });
  const isWhole =
    hosts.length === given.length &&
    hosts.length > 0 &&
    hosts.length <= MAX_HOSTS &&
    hosts.filter((host) => host.iroh).length === endpoints.length;
  return isWhole && secret !== null && KEY.test(secret) ? { secret: fromBase64Url(secret), hosts } : "Damaged";
}

const HOST = /^([\w-]{43}) ([\w-]{43}) (\S+) (.+)$/s;
const NO_RELAY = "-";
