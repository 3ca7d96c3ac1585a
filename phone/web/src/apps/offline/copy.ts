/** What the phone keeps for one folder app, apart from the bytes of its files, and the ways in which that ends. */

import type { ScriptCookie } from "../../generated/protocol";
import { COPY_LIFETIME_MS, MAX_CHANGES } from "./limits";

export interface Copy {
  host: string;
  app: string;
  title: string;
  files?: Files;
  data?: Data;
  /** Names the sequence of this phone's changes. It is left out once the app is no longer shared. */
  queue?: string;
  lastNumber: number;
  /** Those that the host is not known to have, oldest first. */
  changes: Change[];
  /** Those that will never be applied, until the person has been told. */
  losses: Loss[];
}

export interface Files {
  version: string;
  /** By path. It is left out if the version is too large to keep. */
  entries?: Map<string, FileEntry>;
}

export interface FileEntry {
  size: number;
  headers: [string, string][];
}

export interface Data {
  person: string;
  cookies: ScriptCookie[];
  /** Each key's JSON, as the host wrote it. */
  values: Map<string, string>;
  /** The number of the last change of this queue that `values` includes. */
  included: number;
  /** When `values` was last known to be current, on this phone's clock. */
  currentAt: number;
}

export interface Change {
  number: number;
  key: string;
  /** The operations, as the app sent them. */
  body: string;
}

export interface Loss {
  number: number;
  /** The host's answer, or `NO_LONGER_SHARED`. */
  status: number;
}

export const NO_LONGER_SHARED = 410;

export function isComplete({ files, data }: Copy, now: number): boolean {
  return files?.entries !== undefined && data !== undefined && !hasExpired(data, now);
}

/** Setting the clock back does not keep a copy for ever. */
export function hasExpired({ currentAt }: Data, now: number): boolean {
  return Math.abs(now - currentAt) > COPY_LIFETIME_MS;
}

/** Drops all that came from the host. The person's own changes stay, and are still sent if the host returns. */
export function emptied(copy: Copy): Copy {
  return copy.files || copy.data ? { ...copy, files: undefined, data: undefined } : copy;
}

/** Leaves only what is needed to tell the person of lost changes. */
export function ended(copy: Copy): Copy | undefined {
  const lost = copy.changes.map(({ number }) => ({ number, status: NO_LONGER_SHARED }));
  const rest = withLosses({ ...emptied(copy), queue: undefined, changes: [] }, lost);
  return rest.losses.length > 0 ? rest : undefined;
}

export function withLosses(copy: Copy, losses: Loss[]): Copy {
  return { ...copy, losses: [...copy.losses, ...losses].slice(-MAX_CHANGES) };
}
