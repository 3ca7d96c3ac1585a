/** The parts of a folder app's copy that need no browser. */

import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Copy, type Data, emptied, ended, isComplete, NO_LONGER_SHARED } from "../src/apps/offline/copy";
import { fitsInCopy } from "../src/apps/offline/download";
import { joinObject, splitObject } from "../src/apps/offline/json";
import {
  COPY_LIFETIME_MS,
  MAX_CHANGE_TEXT,
  MAX_CHANGES,
  MAX_COPY_BYTES,
  MAX_COPY_FILES,
} from "../src/apps/offline/limits";
import { applyOperations, MAX_OPERATIONS, parseOperations, WrongKind } from "../src/apps/offline/operations";
import { findFile } from "../src/apps/offline/paths";
import {
  shownValue,
  waitingOperations,
  withApplied,
  withChange,
  withData,
  withRefused,
} from "../src/apps/offline/queue";

describe("operations", () => {
  const file = new URL("../../../tests/vectors/app-operations-v1.json", import.meta.url);
  const vectors: { name: string; held?: unknown; body: unknown }[] = JSON.parse(readFileSync(file, "utf8"));

  function outcome(held: unknown, body: unknown) {
    const operations = parseOperations(JSON.stringify(body));
    if (!operations) return { status: 400 };
    try {
      return { value: applyOperations(held, operations) };
    } catch (error) {
      if (error instanceof WrongKind) return { status: 409 };
      throw error;
    }
  }

  test.each(vectors)("$name", ({ name: _, held = null, body, ...expected }) => {
    expect(JSON.stringify(outcome(held, body))).toBe(JSON.stringify(expected));
  });

  test("a list has a bound, and holds no lists", () => {
    const list = (length: number) => Array(length).fill({ increment: 1 });
    expect(outcome(0, list(MAX_OPERATIONS))).toEqual({ value: MAX_OPERATIONS });
    expect(outcome(0, list(MAX_OPERATIONS + 1))).toEqual({ status: 400 });
    expect(outcome(0, [list(1)])).toEqual({ status: 400 });
  });
});

test("an object is split into the very text of its members", () => {
  const members = fc.dictionary(fc.string(), fc.json()).map((object) => new Map(Object.entries(object)));
  fc.assert(fc.property(members, (given) => void expect(splitObject(joinObject(given))).toEqual(given)));
  expect(splitObject('{"a": 1.0 ,"b":[ "\\\\", "},:" ]}')).toEqual(
    new Map(Object.entries({ a: "1.0", b: '[ "\\\\", "},:" ]' })),
  );
});

const data = (count: number, included: number): Data => ({
  person: "Grandma",
  cookies: [],
  values: new Map([["count", String(count)]]),
  included,
  currentAt: 0,
});
const FRESH: Copy = {
  host: "host",
  app: "app",
  title: "List",
  queue: "queue",
  files: { version: "1", entries: new Map() },
  data: data(0, 0),
  lastNumber: 0,
  changes: [],
  losses: [],
};

function changed(copy: Copy, ...operations: object[]): Copy {
  return operations.reduce<Copy>((copy, it) => withChange(copy, "count", JSON.stringify(it)) ?? expect.fail(), copy);
}

describe("the queue", () => {
  const waiting = changed(FRESH, { increment: 1 }, { increment: 10 });

  test("a change counts once, whether its answer or its event comes first", () => {
    const answered = withApplied(waiting, 1);
    const told = withData(waiting, data(1, 1));
    for (const copy of [
      answered,
      told,
      withData(answered, data(1, 1)),
      withApplied(told, 1),
      withApplied(answered, 1),
    ]) {
      expect([shownValue(copy, "count"), waitingOperations(copy, "count")]).toEqual(["11", '[{"increment":10}]']);
    }
  });

  test("waiting changes are applied to what other phones have done", () => {
    const copy = withData(waiting, data(100, 0));
    expect(shownValue(copy)).toBe('{"count":111}');
    expect(waitingOperations(copy)).toBe('{"count":[{"increment":1},{"increment":10}]}');
    expect([shownValue(copy, "other"), waitingOperations(copy, "other")]).toEqual([undefined, "[]"]);
  });

  test("a refusal that two tabs hear is one loss, and its number is not used again", () => {
    const copy = changed(withRefused(withRefused(waiting, 1, 403), 1, 403), { increment: 100 });
    expect(copy).toMatchObject({ losses: [{ number: 1, status: 403 }], changes: [{ number: 2 }, { number: 3 }] });
    expect(shownValue(copy, "count")).toBe("110");
  });

  test("a change that does not fit is not shown, and still waits", () => {
    const copy = changed(FRESH, [{ increment: 5 }, { add: 1 }], { increment: 1 });
    expect([shownValue(copy, "count"), copy.changes.length]).toEqual(["1", 2]);
  });

  test("it is bounded in number and in size", () => {
    expect(withChange(changed(FRESH, ...Array(MAX_CHANGES).fill({ set: 1 })), "count", "[]")).toBeUndefined();
    const first = changed(FRESH, []);
    expect(withChange(first, "count", " ".repeat(MAX_CHANGE_TEXT - 2))).toBeDefined();
    expect(withChange(first, "count", " ".repeat(MAX_CHANGE_TEXT - 1))).toBeUndefined();
  });

  test("expiry keeps the changes, and unsharing only their number", () => {
    expect(emptied(waiting)).toMatchObject({ files: undefined, data: undefined, changes: waiting.changes });
    const losses = [1, 2].map((number) => ({ number, status: NO_LONGER_SHARED }));
    expect(ended(waiting)).toEqual({ host: "host", app: "app", title: "List", lastNumber: 2, changes: [], losses });
    expect(ended(FRESH)).toBeUndefined();
  });
});

test("a copy expires, also by a clock that was set back", () => {
  const times = [COPY_LIFETIME_MS, COPY_LIFETIME_MS + 1, -COPY_LIFETIME_MS - 1];
  expect(times.map((now) => isComplete(FRESH, now))).toEqual([true, false, false]);
});

test("a copy is bounded in files and in bytes", () => {
  const fits = (...sizes: number[]) => fitsInCopy(sizes.map((size) => ({ path: "/", size })));
  expect([fits(MAX_COPY_BYTES - 1, 1), fits(MAX_COPY_BYTES, 1)]).toEqual([true, false]);
  expect([MAX_COPY_FILES, MAX_COPY_FILES + 1].map((count) => fits(...Array(count).fill(0)))).toEqual([true, false]);
});

test("no path leads to another host, and a bad escape names no file", () => {
  const files = new Map(["/index.html", "/other.example/index.html", "/100%.txt"].map((path) => [path, {}]));
  expect(findFile(files, "/other.example", false)).toEqual({ redirect: "/other.example/" });
  expect(findFile(files, "//other.example", false)).toBeUndefined();
  expect(findFile(files, "/100%.txt", false)).toEqual({ file: "/100%.txt" });
  expect(findFile(files, "/%ff", false)).toBeUndefined();
});
