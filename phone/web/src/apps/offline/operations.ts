/** The shared store's operations, as the host applies them. Both are tested on `app-operations-v1.json`. */

export type Operation =
  { add: unknown } | { update: Fields } | { remove: Id } | { merge: Fields } | { increment: number } | { set: unknown };

type Fields = Record<string, unknown>;
type Id = string | number;

/** A key holds another kind of value than an operation needs. */
export class WrongKind extends Error {}

/** As many as the host takes in one request. */
export const MAX_OPERATIONS = 256;

/** Reads one operation, or a list of them. */
export function parseOperations(json: string): Operation[] | undefined {
  try {
    const all: unknown[] = [JSON.parse(json)].flat();
    return all.length <= MAX_OPERATIONS && all.every(isOperation) ? all : undefined;
  } catch {
    return undefined;
  }
}

/** The value after them. A key without a value counts as `null`. */
export function applyOperations(held: unknown, operations: Operation[]): unknown {
  return operations.reduce(apply, held);
}

function isOperation(given: unknown): given is Operation {
  const [only, ...others] = isFields(given) ? Object.entries(given) : [];
  if (!only || others.length > 0) return false;
  const [name, argument] = only;
  switch (name) {
    case "add":
    case "set":
      return true;
    case "update":
      return idOf(argument) !== undefined;
    case "remove":
      return isId(argument);
    case "merge":
      return isFields(argument);
    case "increment":
      return Number.isFinite(argument);
    default:
      return false;
  }
}

function apply(held: unknown, operation: Operation): unknown {
  if ("set" in operation) return operation.set;
  if ("merge" in operation) return merged(held, operation.merge);
  if ("increment" in operation) return sum(held ?? 0, operation.increment);
  const items = held ?? [];
  if (!Array.isArray(items)) throw new WrongKind();
  if ("remove" in operation) return items.filter((item) => idOf(item) !== operation.remove);
  const id = idOf("add" in operation ? operation.add : operation.update);
  const index = id === undefined ? -1 : items.findIndex((item) => idOf(item) === id);
  if ("add" in operation) return index < 0 ? [...items, operation.add] : items;
  return index < 0 ? items : items.with(index, merged(items[index], operation.update));
}

function merged(held: unknown, given: Fields): Fields {
  const object = held ?? {};
  if (!isFields(object)) throw new WrongKind();
  // In a map, `__proto__` is a name like any other.
  const fields = new Map(Object.entries(object));
  for (const [name, value] of Object.entries(given)) {
    if (value === null) fields.delete(name);
    else fields.set(name, value);
  }
  return Object.fromEntries(fields);
}

function sum(held: unknown, step: number): number {
  if (typeof held !== "number" || !Number.isFinite(held + step)) throw new WrongKind();
  return held + step;
}

function idOf(item: unknown): Id | undefined {
  return isFields(item) && isId(item.id) ? item.id : undefined;
}

function isId(given: unknown): given is Id {
  return typeof given === "string" || Number.isFinite(given);
}

function isFields(given: unknown): given is Fields {
  return typeof given === "object" && given !== null && !Array.isArray(given);
}
