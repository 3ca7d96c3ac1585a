/** These run in the browser. */

/** Leaves something of this name in each kind of storage that the browser has, and lists those kinds. */
export async function store(name: string) {
  localStorage.setItem(name, "secret");
  sessionStorage.setItem(name, "secret");
  await caches.open(name);
  await new Promise((done) => {
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () => opening.result.createObjectStore("secret");
    opening.onsuccess = done;
  });
  const files = await navigator.storage?.getDirectory?.().catch(() => undefined);
  await files?.getDirectoryHandle(name, { create: true });
  // The browser's own jar, behind the shim.
  Reflect.set(Document.prototype, "cookie", `${name}=secret; secure; samesite=none; partitioned`, document);
  const hasCookie = Reflect.get(Document.prototype, "cookie", document).includes(name);
  return ["cache", ...(hasCookie ? ["cookie"] : []), "database", ...(files ? ["file"] : []), "local", "session"];
}

/** The kinds of storage that hold something of this name. */
export async function stored(name: string) {
  const files = await navigator.storage?.getDirectory?.().catch(() => undefined);
  const found = {
    cache: await caches.has(name),
    cookie: Reflect.get(Document.prototype, "cookie", document).includes(name),
    // Opened rather than listed, since a wipe relies on the list.
    database: await new Promise((done) => {
      const opening = indexedDB.open(name);
      opening.onsuccess = () => {
        done(opening.result.objectStoreNames.length > 0);
        opening.result.close();
      };
    }),
    file: await files?.getDirectoryHandle(name).catch(() => undefined),
    local: localStorage.getItem(name),
    session: sessionStorage.getItem(name),
  };
  return Object.entries(found).flatMap(([kind, value]) => (value ? [kind] : []));
}
