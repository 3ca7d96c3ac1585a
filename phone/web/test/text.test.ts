import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { rowsOf, wordMarker } from "../src/features/prompts/diff-rows";
import { markWords } from "../src/features/prompts/word-marks";
import { ALPHABET, DIGEST, SAMPLES, SELECTOR_BASES } from "../src/generated/text-samples";
import { visible } from "../src/protocol/text";

test("each sample is marked as the host marks it", () => {
  expect(SAMPLES.map(([text]) => [text, visible(text)])).toEqual(SAMPLES);
});

test("every text of four pieces is marked as the host marks it", () => {
  let texts = [""];
  for (let length = 0; length < 4; length++) texts = texts.flatMap((text) => ALPHABET.map((piece) => text + piece));
  const shown = visible(texts.join("\n"));
  expect(createHash("sha256").update(shown).digest("hex")).toBe(DIGEST);
});

test("a selector is kept after exactly the characters that the host keeps it after", () => {
  const selected = (code: number) => `${String.fromCodePoint(code)}\ufe0f`;
  const codes = Array.from({ length: 0x20000 }, (_, code) => code);
  const bases = codes.filter((code) => SELECTOR_BASES.some(([first, last]) => first <= code && code <= last));
  expect(codes.filter((code) => visible(selected(code)) === selected(code))).toEqual(bases);
});

test("the changed words of a diff never split a sequence", () => {
  wordMarker.value = markWords;
  const kept = SAMPLES.filter(([text, shown]) => text === shown).map(([text]) => text);
  for (const old of kept) {
    for (const fresh of kept) {
      const lines = rowsOf([`-the same long start ${old}\n`, `+the same long start ${fresh}\n`]).flat();
      const stretches = lines.flatMap((line) => line.stretches ?? []);
      expect(stretches.map(visible).join("")).toBe(`the same long start ${old}\nthe same long start ${fresh}\n`);
    }
  }
});
