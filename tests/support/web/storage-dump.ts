/** Copies what the web app has stored in a browser to JSON, and back. */

import type { Page } from "playwright-core";

/** Cards and mini apps' origins name the relay, so it cannot move. The system gives no other program this port. */
export const FROZEN_RELAY = "http://127.0.0.1:17466";

export interface StorageDump {
  local: Record<string, string>;
  databases: { name: string; version: number; tables: Table[] }[];
}

interface Table {
  name: string;
  keyPath: string | string[] | null;
  rows: { key: unknown; value: unknown }[];
}

/** Call it before pairing. `loadStorage` makes the keys impossible to export again. */
export async function letKeysBeDumped(page: Page) {
  await page.addInitScript(() => {
    const { generateKey } = SubtleCrypto.prototype;
    Reflect.set(SubtleCrypto.prototype, "generateKey", (algorithm: unknown, _: boolean, usages: unknown) =>
      Reflect.apply(generateKey, crypto.subtle, [algorithm, true, usages]),
    );
  });
}

/** Of the page's own origin. What JSON lacks becomes `{$type, value}`. */
export function dumpStorage(page: Page): Promise<StorageDump> {
  return page.evaluate(async () => {
    const result = <T>(request: IDBRequest<T>) =>
      new Promise<T>((done) => request.addEventListener("success", () => done(request.result)));
    async function encode(value: unknown): Promise<unknown> {
      const tagged = async ($type: string, inner: unknown) => ({ $type, value: await encode(inner) });
      if (value === undefined) return { $type: "undefined" };
      if (value === null || typeof value !== "object") return value;
      if (Array.isArray(value)) return Promise.all(value.map(encode));
      if (value instanceof Map) return tagged("Map", [...value]);
      if (value instanceof Uint8Array) return tagged("Uint8Array", [...value]);
      if (value instanceof ArrayBuffer) return tagged("ArrayBuffer", [...new Uint8Array(value)]);
      if (value instanceof CryptoKey) {
        return tagged("CryptoKey", [await crypto.subtle.exportKey("jwk", value), value.algorithm.name, value.usages]);
      }
      if (value.constructor !== Object) throw new Error(`Teach the dump about ${value.constructor.name}`);
      const fields = Object.entries(value).map(async ([name, field]) => [name, await encode(field)]);
      return Object.fromEntries(await Promise.all(fields));
    }

    const dump: StorageDump = { local: { ...localStorage }, databases: [] };
    for (const { name = "", version = 1 } of await indexedDB.databases()) {
      const [database, tables] = [await result(indexedDB.open(name)), [] as Table[]];
      for (const table of Array.from(database.objectStoreNames)) {
        const store = database.transaction(table).objectStore(table);
        const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())]);
        const rows = await Promise.all(keys.map(async (key, at) => ({ key, value: await encode(values[at]) })));
        tables.push({ name: table, keyPath: store.keyPath, rows });
      }
      dump.databases.push({ name, version, tables });
    }
    return dump;
  });
}

/** Into the page's own origin, which must be empty. */
export function loadStorage(page: Page, dump: StorageDump) {
  return page.evaluate(async ({ local, databases }) => {
    async function decode(given: unknown): Promise<unknown> {
      if (given === null || typeof given !== "object") return given;
      if (Array.isArray(given)) return Promise.all(given.map(decode));
      const fields = Object.entries(given).map(async ([name, field]) => [name, await decode(field)]);
      const decoded = Object.fromEntries(await Promise.all(fields));
      const { $type, value } = decoded;
      if ($type === "undefined") return undefined;
      if ($type === "Map") return new Map(value);
      if ($type === "Uint8Array") return new Uint8Array(value);
      if ($type === "ArrayBuffer") return new Uint8Array(value).buffer;
      if ($type === "CryptoKey") return crypto.subtle.importKey("jwk", value[0], value[1], false, value[2]);
      return decoded;
    }

    Object.assign(localStorage, local);
    for (const { name, version, tables } of databases) {
      const decoded = (await decode(tables)) as Table[];
      const opening = indexedDB.open(name, version);
      opening.onupgradeneeded = () => {
        for (const { name, keyPath, rows } of decoded) {
          const store = opening.result.createObjectStore(name, { keyPath });
          for (const { key, value } of rows) store.put(value, keyPath ? undefined : (key as IDBValidKey));
        }
      };
      await new Promise((onsuccess, onerror) => Object.assign(opening, { onsuccess, onerror }));
      opening.result.close();
    }
  }, dump);
}
