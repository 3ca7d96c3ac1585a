/** What the app must not lose: its key, its hosts' cards and tiles, and what it needs to revoke a device. */

import * as v from "valibot";
import {
  type Card,
  type FleetReport,
  type HostId,
  type ListedApp,
  type ListedDevice,
  MAX_TIES,
  type Signed,
} from "../generated/protocol";
import { openCard } from "../protocol/card";
import { pairingEffect, type Role, storedRole } from "../protocol/rules";
import * as schemas from "../protocol/schemas";
import { Database, StorageFailure, type Store } from "./database";
import { isSameKey, nativeKey, type StoredKey, storedKey, works, wrappedKey } from "./device-key";

export interface KnownHost {
  card: Card;
  /** Each host has its own copy, since one may revoke a key that another still admits. */
  key: StoredKey;
  /** The hosts that may speak for it. It only grows, so that a stolen host cannot cut itself loose. */
  linked: HostId[];
  /** The devices that it last listed. */
  devices: ListedDevice[];
  /** Whether the host treats this phone as its owner's or a guest's. It is "unheard" between the last two steps of pairing. */
  role: Role;
  /** The person's name, if a guest's. */
  guest?: string;
  /** The apps that it last listed. */
  apps: ListedApp[];
  /** The guest's host that told of it, unless it came in a pairing. */
  introducedBy?: HostId;
  /** The Stops that it has not confirmed. */
  stops?: PendingStop[];
  /** Set while a sign-out may have reached it, so that its "revoked" is this phone's own doing. */
  isSigningOut?: boolean;
}

export type PendingStop = v.InferOutput<typeof storedStop>;

/** Why this phone is no longer paired. A sign-out is "unconfirmed" if some host had not answered when the key went. */
export type Departure = "revoked" | "signed_out" | "unconfirmed";

/** A host's role until it has said one. A link that spoke of a guest settles it. */
export type FirstRole = "unheard" | "guest";

/** What changes in a host's record after pairing. */
export type HostUpdate = Partial<Omit<KnownHost, "card" | "key" | "introducedBy">> & { card?: Signed };

/** The role that follows from a host's `guest` field: a name means a guest, and none means the owner. */
export function roleOf(guest?: string | null): Pick<KnownHost, "role" | "guest"> & { devices?: [] } {
  return typeof guest === "string" ? { role: "guest", guest, devices: [] } : { role: "owner", guest: undefined };
}

/** A revocation from this phone that is still pending somewhere. */
export interface PendingRevocation {
  device: ListedDevice;
  /** The hosts that have confirmed it themselves. */
  confirmedBy: HostId[];
  /** The last from each host. They name the pending hosts that this phone does not hold. */
  reports: ReadonlyMap<HostId, FleetReport[]>;
}

export class Keyring {
  readonly #database = new Database("wicket", FORMAT, { hosts: {}, device: {} });

  /** A record that the browser has lost is left out, and pairing again replaces it. `onRead` sees each card unchecked. */
  async hosts(onRead?: (card: Signed) => void): Promise<KnownHost[]> {
    const records: unknown[] = await this.run("hosts", "readonly", (store) => store.getAll());
    const stored = records.flatMap((record) => parseHost(record) ?? []);
    for (const { card } of stored) onRead?.(card);
    return stored.map(toKnown);
  }

  /** The key to pair with: the one in use, so that a phone stays one device, unless it must be renewed. */
  async pairingKey(renew: boolean): Promise<StoredKey> {
    const current = renew ? undefined : await this.usableKey();
    if (current) return current;
    for (const generate of [nativeKey, wrappedKey]) {
      try {
        const key = await generate();
        await this.run("device", "readwrite", (store) => store.put(key, "key"));
        const kept = await this.usableKey();
        if (kept && isSameKey(kept, key)) return kept;
      } catch {
        // The next form may still work.
      }
    }
    throw new StorageFailure();
  }

  /**
   * Pins one of the hosts, `all`, that `teller` has paired this phone with, and returns the record as it reads back.
   * The teller cannot change the key used for a host that never named it.
   */
  async pin(offered: Signed, key: StoredKey, teller: HostId, all: HostId[], first: FirstRole): Promise<KnownHost> {
    const linked = all.filter((id) => id !== offered.signer);
    await this.change(offered.signer, (pinned) => {
      const card = newer(pinned?.card ?? offered, offered);
      const effect = pinned && pairingEffect({ ...pinned, id: offered.signer }, teller);
      if (!pinned || effect === "replace") return { card, key, linked, devices: [], role: first, apps: [] };
      if (effect === "keep") return { ...pinned, card };
      const role = pinned.role === "owner" ? "owner" : first;
      const renewed: StoredHost = { ...pinned, card, key, role, introducedBy: undefined, isSigningOut: false };
      return effect === "renew_and_relink" ? { ...renewed, linked } : renewed;
    });
    await this.run("device", "readwrite", (store) => store.delete("revoked"));
    const kept = await this.record(offered.signer);
    if (!kept || !(await works(kept.key))) throw new StorageFailure();
    return toKnown(kept);
  }

  /** Pins a host that a guest's host has told of, unless another tab has pinned it already. */
  async introduce(card: Signed, known: KnownHost): Promise<void> {
    await this.change(card.signer, (pinned) => (pinned ? undefined : { ...known, card }));
  }

  /** Resolves to whether the host is pinned, and so whether anything was stored. */
  update(id: HostId, update: HostUpdate): Promise<boolean> {
    return this.change(
      id,
      (pinned) =>
        pinned && {
          ...pinned,
          ...update,
          card: newer(pinned.card, update.card ?? pinned.card),
          linked: mergeLinked(pinned.linked, update.linked ?? []),
        },
    );
  }

  async pendingRevocations(): Promise<PendingRevocation[]> {
    const records: unknown[] = await this.run("device", "readonly", (store) => store.getAll(revocationKeys()));
    return records.filter((record) => v.is(storedRevocation, record)) as PendingRevocation[];
  }

  async savePendingRevocation({ device, confirmedBy, reports }: PendingRevocation): Promise<void> {
    const record = { device, confirmedBy, reports };
    await this.run("device", "readwrite", (store) => store.put(record, [REVOKING, device.key]));
  }

  async deletePendingRevocation({ device }: PendingRevocation): Promise<void> {
    await this.run("device", "readwrite", (store) => store.delete([REVOKING, device.key]));
  }

  /** Wipes one host's record, and the key once no host uses it. */
  async forget({ card, key, introducedBy }: KnownHost): Promise<void> {
    // Another tab may have paired anew in the meantime.
    const stored = await this.record(card.id);
    const isSame = stored && isSameKey(stored.key, key) && stored.introducedBy === introducedBy;
    if (isSame) await this.run("hosts", "readwrite", (store) => store.delete(card.id));
    const current = await this.usableKey();
    const left = await this.hosts();
    if (left.length === 0) await this.run("device", "readwrite", (store) => store.delete(revocationKeys()));
    const inUse = left.some((host) => isSameKey(host.key, key));
    if (current && isSameKey(current, key) && !inUse)
      await this.run("device", "readwrite", (store) => store.delete("key"));
  }

  /**
   * Remembers the bare fact, so that the app can still say why it is no longer paired. Returns what it stored: the
   * host's "revoked" may be its answer to a sign-out in another tab.
   */
  async noteDeparture(teller: HostId, told: Departure): Promise<Departure> {
    const [record, earlier] = await Promise.all([this.record(teller), this.departure()]);
    const knownHere = record?.isSigningOut ? "signed_out" : earlier;
    const departure = told === "revoked" ? (knownHere ?? told) : told;
    await this.run("device", "readwrite", (store) => store.put(departure === "revoked" || departure, "revoked"));
    return departure;
  }

  async departure(): Promise<Departure | undefined> {
    const stored: unknown = await this.run("device", "readonly", (store) => store.get("revoked"));
    if (stored === true) return "revoked";
    return stored === "signed_out" || stored === "unconfirmed" ? stored : undefined;
  }

  /** Outlasts the hosts' records, so that a guest whose phone was removed is still spoken to as a guest. */
  async noteGuest(isGuest: boolean): Promise<void> {
    if (isGuest) await this.run("device", "readwrite", (store) => store.put(true, "guest"));
    else await this.run("device", "readwrite", (store) => store.delete("guest"));
  }

  async wasGuest(): Promise<boolean> {
    return (await this.run("device", "readonly", (store) => store.get("guest"))) === true;
  }

  private async record(id: HostId): Promise<StoredHost | undefined> {
    return parseHost(await this.run("hosts", "readonly", (store) => store.get(id)));
  }

  /** Reads and writes in one transaction, since other tabs change the same records. */
  private change(id: HostId, edit: (pinned?: StoredHost) => StoredHost | undefined): Promise<boolean> {
    return this.run("hosts", "readwrite", async (store) => {
      const pinned = parseHost(await store.get(id));
      const edited = edit(pinned);
      if (edited) await store.put(edited, id);
      return pinned !== undefined;
    });
  }

  private async usableKey(): Promise<StoredKey | undefined> {
    const key: unknown = await this.run("device", "readonly", (store) => store.get("key"));
    return v.is(storedKey, key) && (await works(key).catch(() => false)) ? key : undefined;
  }

  /** Resolves once the transaction is on the disk. */
  private run<Mode extends IDBTransactionMode, T>(
    table: "hosts" | "device",
    mode: Mode,
    request: (store: Store<Mode>) => Promise<T>,
  ): Promise<T> {
    return this.#database.run(mode, (store) => request(store(table)));
  }
}

export function mergeLinked(linked: HostId[], more: HostId[]): HostId[] {
  return [...new Set([...linked, ...more])].slice(0, MAX_TIES);
}

type StoredHost = Omit<KnownHost, "card"> & { card: Signed };

function parseHost(record: unknown): StoredHost | undefined {
  const parsed = v.safeParse(storedHost, record);
  if (!parsed.success) return undefined;
  const stored = parsed.output;
  const role = storedRole({
    role: stored.role,
    isIntroduced: stored.introducedBy !== undefined,
    hasOwnerData: stored.devices.length > 0 || stored.linked.length > 0,
  });
  return { ...stored, role };
}

function toKnown(stored: StoredHost): KnownHost {
  return { ...stored, card: openCard(stored.card) };
}

function newer(pinned: Signed, offered: Signed): Signed {
  return pinned === offered || openCard(pinned).serial >= openCard(offered).serial ? pinned : offered;
}

/** An array sorts after every string. */
function revocationKeys(): IDBKeyRange {
  return IDBKeyRange.bound([REVOKING], [REVOKING, []]);
}

const FORMAT = 1;
const REVOKING = "revoking";
const storedStop = v.object({
  run: v.string(),
  agent: v.string(),
  fleet: v.string(),
  /** A digest of the instruction that the run was working on. */
  request: v.string(),
  /** Set once the host has answered, and the run is not stopping. */
  failure: v.optional(v.picklist(["unknown_run", "finished", "superseded", "refused"])),
});
const storedHost = v.object({
  card: schemas.signed,
  key: storedKey,
  linked: v.array(schemas.key),
  devices: v.array(schemas.listedDevice),
  role: v.optional(v.string()),
  guest: v.optional(v.string()),
  apps: v.fallback(v.array(schemas.listedApp), []),
  introducedBy: v.optional(schemas.key),
  stops: v.optional(v.fallback(v.array(storedStop), [])),
  isSigningOut: v.optional(v.boolean()),
});
const storedRevocation = v.object({
  device: schemas.listedDevice,
  confirmedBy: v.array(schemas.key),
  reports: v.map(schemas.key, v.array(schemas.fleetReport)),
});
