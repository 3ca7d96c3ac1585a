/** All that the app stores: its key, and its hosts' cards. Prompts are never stored. */

import * as v from "valibot";
import type { Card, Signed } from "../generated/protocol";
import { openCard } from "../protocol/card";
import * as schemas from "../protocol/schemas";
import { isSameKey, nativeKey, type StoredKey, storedKey, works, wrappedKey } from "./device-key";

export interface KnownHost {
  card: Card;
  /** Each host has its own copy, since one may revoke a key that another still admits. */
  key: StoredKey;
}

/** The browser would not keep something, or cannot give it back. */
export class StorageFailure extends Error {}

export class Keyring {
  private constructor(private readonly database: IDBDatabase) {}

  /** The database's version is the format's, so the browser itself refuses a newer one. */
  static async open(): Promise<Keyring> {
    const opening = indexedDB.open("wicket", FORMAT);
    opening.onupgradeneeded = () => {
      opening.result.createObjectStore("hosts");
      opening.result.createObjectStore("device");
    };
    const database = await new Promise<IDBDatabase>((resolve, reject) => {
      opening.onsuccess = () => resolve(opening.result);
      opening.onerror = () => reject(new StorageFailure(opening.error?.name));
    });
    // A later version in another tab must not wait for this one.
    database.onversionchange = () => database.close();
    return new Keyring(database);
  }

  /** A record that the browser has lost is left out, and pairing again replaces it. */
  async hosts(): Promise<KnownHost[]> {
    const records = await this.run<unknown[]>("hosts", "readonly", (store) => store.getAll());
    return records.filter((record) => v.is(storedHost, record)).map(({ card, key }) => ({ card: openCard(card), key }));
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

  /** Pins a host, keeping the newer of two cards. Returns the record as it reads back. */
  async pin(offered: Signed, key: StoredKey): Promise<KnownHost> {
    const pinned = await this.record(offered.signer);
    const card = pinned && openCard(pinned.card).serial >= openCard(offered).serial ? pinned.card : offered;
    await this.run("hosts", "readwrite", (store) => store.put({ card, key }, card.signer));
    await this.run("device", "readwrite", (store) => store.delete("revoked"));
    const kept = await this.record(card.signer);
    if (!kept || !(await works(kept.key))) throw new StorageFailure();
    return { card: openCard(kept.card), key: kept.key };
  }

  /** Wipes one host's record, and the key once no host uses it. */
  async forget({ card, key }: KnownHost): Promise<void> {
    // Another tab may have paired anew in the meantime.
    const stored = await this.record(card.id);
    if (stored && isSameKey(stored.key, key)) await this.run("hosts", "readwrite", (store) => store.delete(card.id));
    const current = await this.usableKey();
    const inUse = (await this.hosts()).some((host) => isSameKey(host.key, key));
    if (current && isSameKey(current, key) && !inUse)
      await this.run("device", "readwrite", (store) => store.delete("key"));
  }

  /** Remembers the bare fact, so that the app can still say why it is no longer paired. */
  async noteRevoked(): Promise<void> {
    await this.run("device", "readwrite", (store) => store.put(true, "revoked"));
  }

  async wasRevoked(): Promise<boolean> {
    return (await this.run<unknown>("device", "readonly", (store) => store.get("revoked"))) === true;
  }

  private async record(id: string): Promise<v.InferOutput<typeof storedHost> | undefined> {
    const record = await this.run<unknown>("hosts", "readonly", (store) => store.get(id));
    return v.is(storedHost, record) ? record : undefined;
  }

  private async usableKey(): Promise<StoredKey | undefined> {
    const key = await this.run<unknown>("device", "readonly", (store) => store.get("key"));
    return v.is(storedKey, key) && (await works(key).catch(() => false)) ? key : undefined;
  }

  /** Resolves once the transaction is on the disk. */
  private run<T>(
    table: "hosts" | "device",
    mode: IDBTransactionMode,
    request: (store: IDBObjectStore) => IDBRequest<T>,
  ): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const transaction = this.database.transaction(table, mode, { durability: "strict" });
      const made = request(transaction.objectStore(table));
      transaction.oncomplete = () => resolve(made.result);
      transaction.onabort = () => reject(transaction.error);
    }).catch(() => Promise.reject(new StorageFailure()));
  }
}

const FORMAT = 1;
const storedHost = v.object({ card: schemas.signed as v.GenericSchema<Signed>, key: storedKey });
