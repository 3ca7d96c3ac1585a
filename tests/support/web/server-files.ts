/** Runs in wicket's page, and begins a transaction that never ends, so that no read of a stored file is answered. */
export function blockServerFiles() {
  return new Promise<void>((blocked) => {
    const opening = indexedDB.open("wicket-server-files");
    opening.onsuccess = () => {
      const store = opening.result.transaction("files", "readwrite").objectStore("files");
      const hold = () => {
        store.count().onsuccess = hold;
      };
      hold();
      store.count().onsuccess = () => blocked();
    };
  });
}

/** Runs in wicket's page, and gives the targets of the server apps' files that the phone has stored. */
export async function keptServerFiles() {
  const settled = <T>(request: IDBRequest<T>) =>
    new Promise<T>((done) => request.addEventListener("success", () => done(request.result)));
  const database = await settled(indexedDB.open("wicket-server-files"));
  const keys = await settled(database.transaction("files").objectStore("files").getAllKeys());
  database.close();
  return (keys as string[][]).map(([, , target]) => target);
}
