import { expect, test } from "vitest";
import { MAX_KEPT_PROMPTS, MAX_KEPT_TEXT, withinBounds } from "../src/client/last-known";

test("the oldest prompts are kept, up to the bound", () => {
  const prompts = Array.from({ length: MAX_KEPT_PROMPTS }, (_, index) => String(index));
  expect(withinBounds(prompts)).toEqual(prompts);
  expect(withinBounds([...prompts, "one more"])).toEqual(prompts);
});

test("a prompt that does not fit is left out whole, and crowds out no other", () => {
  const lengths = (...given: number[]) =>
    withinBounds(given.map((length) => "x".repeat(length))).map((text) => text.length);
  expect(lengths(1, MAX_KEPT_TEXT - 1)).toEqual([1, MAX_KEPT_TEXT - 1]);
  expect(lengths(1, MAX_KEPT_TEXT, 2)).toEqual([1, 2]);
});
