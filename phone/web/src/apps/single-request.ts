import type { Database, Store } from "../client/database";

/**
 * Runs a transaction of one request, and commits it without waiting for the result. In WebKit, a transaction that
 * still waits for its page when that page is left blocks the database for every later page.
 */
export function singleRequest<Table extends string, Mode extends IDBTransactionMode, T>(
  database: Database<Table>,
  table: Table,
  mode: Mode,
  request: (store: Store<Mode>) => Promise<T>,
): Promise<T> {
  return database.run(mode, (open) => {
    const store = open(table);
    const result = request(store);
    store.transaction.commit();
    return result;
  });
}
