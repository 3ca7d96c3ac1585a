/** How a copy follows the person's changes and the host's answers. Nothing here touches storage or the network. */

import { type Change, type Copy, type Data, withLosses } from "./copy";
import { joinObject } from "./json";
import { MAX_CHANGE_TEXT, MAX_CHANGES } from "./limits";
import { applyOperations, type Operation, parseOperations, WrongKind } from "./operations";

/** Nothing if the queue is full. */
export function withChange(copy: Copy, key: string, body: string): Copy | undefined {
  const length = copy.changes.reduce((total, change) => total + change.body.length, body.length);
  if (copy.changes.length >= MAX_CHANGES || length > MAX_CHANGE_TEXT) return undefined;
  const number = copy.lastNumber + 1;
  return { ...copy, lastNumber: number, changes: [...copy.changes, { number, key, body }] };
}

/** Takes the host's values. The changes that those include wait no longer, even if their answers were lost. */
export function withData(copy: Copy, data: Data): Copy {
  return { ...copy, data, changes: copy.changes.filter(({ number }) => number > data.included) };
}

/** An applied change moves into the values, so that it does not vanish until the host sends those again. */
export function withApplied(copy: Copy, number: number): Copy {
  const [first, ...changes] = copy.changes;
  if (first?.number !== number) return copy;
  const data = copy.data && { ...copy.data, values: valuesAfter(copy.data.values, [first]), included: number };
  return { ...copy, changes, data };
}

export function withRefused(copy: Copy, number: number, status: number): Copy {
  const [first, ...changes] = copy.changes;
  return first?.number === number ? withLosses({ ...copy, changes }, [{ number, status }]) : copy;
}

/** What the app sees of one key or, with none, of all: the host's last values with the waiting changes applied. */
export function shownValue({ data, changes }: Copy, key?: string): string | undefined {
  if (!data) return undefined;
  const values = valuesAfter(data.values, changesTo(changes, key));
  return key === undefined ? joinObject(values) : values.get(key);
}

/** The operations that wait for one key or, with none, an object of them by key. */
export function waitingOperations({ changes }: Copy, key?: string): string {
  const of = (key: string): Operation[] => changesTo(changes, key).flatMap(operationsOf);
  if (key !== undefined) return JSON.stringify(of(key));
  const keys = new Set(changes.map((change) => change.key));
  return JSON.stringify(Object.fromEntries([...keys].map((key) => [key, of(key)])));
}

export function changesTo(changes: Change[], key?: string): Change[] {
  return changes.filter((change) => key === undefined || change.key === key);
}

function valuesAfter(values: Map<string, string>, changes: Change[]): Map<string, string> {
  const changed = new Map<string, unknown>();
  for (const change of changes) {
    const held = changed.has(change.key) ? changed.get(change.key) : JSON.parse(values.get(change.key) ?? "null");
    try {
      changed.set(change.key, applyOperations(held, operationsOf(change)));
    } catch (error) {
      // The host may hold another value by now, so only the host refuses a change.
      if (!(error instanceof WrongKind)) throw error;
    }
  }
  return new Map([...values, ...[...changed].map(([key, value]) => [key, JSON.stringify(value)] as const)]);
}

function operationsOf({ body }: Change): Operation[] {
  return parseOperations(body) ?? [];
}
