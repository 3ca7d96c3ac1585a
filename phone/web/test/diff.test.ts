import { expect, test } from "vitest";
import { rowsOf, wordMarker } from "../src/features/prompts/diff-rows";
import { MAX_COMPARED, MAX_COMPARISONS, markWords } from "../src/features/prompts/word-marks";
import { randomTexts } from "./random-texts";

wordMarker.value = markWords;

/** The changed stretches of each line that has any. */
function changes(lines: string[], share?: number) {
  return rowsOf(lines, share)
    .flat()
    .flatMap(({ stretches }) => (stretches ? [stretches.filter((_, at) => at % 2)] : []));
}

function shape(lines: string[]) {
  return rowsOf(lines).map((row) => (Array.isArray(row) ? row.length : row.text));
}

test("a removed line is compared with the added line that is most like it", () => {
  const lines = ["-  return sum + SHIPPING;", "+  if (sum >= 50) return sum;", "+  return sum + TAX + SHIPPING;"];
  expect(changes(lines)).toEqual([[], ["TAX + "]]);
});

test("spaces, hidden characters and look-alike letters count as changes, and unlike lines get no marks", () => {
  expect(changes(["-if ok: go", "+  if ok: go"])).toEqual([[], ["  "]]);
  expect(changes(["-user = admin", "+user = admin\u200B"])).toEqual([[], ["\u200B"]]);
  expect(changes(["-let user = admin", "+let user = \u0430dmin"])).toEqual([["admin"], ["\u0430dmin"]]);
  expect(changes(["-one thing", "+quite another"])).toEqual([]);
});

test("a fold leaves a line beside each change, and is not made for a few lines", () => {
  const between = (count: number) => ["-a", ...Array<string>(count).fill(" x"), "+b"];
  expect(shape(between(6))).toEqual(["-a", " x", 4, " x", "+b"]);
  expect(shape(between(5))).toEqual(between(5));
});

test.for([" a\u202E", " a⟨U+202E⟩", "\u202Ea", "+a", "-a", "\\ No newline", "@@ next", "other"])(
  "%j is never folded",
  (line) => {
    const context = Array<string>(10).fill(" x");
    expect(shape([...context, line, ...context])).toContain(line);
  },
);

test("whatever the diff, every line keeps its place and its exact text", () => {
  const pieces = ["\n-let a", "\n+let a", "\n ", "\n x\n x\n x", "\n@@", "\n\\", " b", " = 1", "\u202E", "😀", "\r"];
  for (const diff of randomTexts(pieces, 2000)) {
    const rows = rowsOf(diff.split("\n"));
    const shown = rows.flat().map(({ text, stretches }) => (stretches ? text.charAt(0) + stretches.join("") : text));
    expect(shown.join("\n")).toBe(diff);
    for (const { text } of rows.filter((row) => Array.isArray(row)).flat()) expect(text).toMatch(/^ [^\u202E\r]*$/);
  }
});

test("comparing stops at the limits of length and of number, which a patch's files share", () => {
  const pair = (length: number) => ["-", "+"].map((sign) => `${sign}${"a".repeat(length - 3)} ${sign}`);
  expect([changes(pair(MAX_COMPARED)).length, changes(pair(MAX_COMPARED + 1)).length]).toEqual([2, 0]);
  const many = Array.from({ length: MAX_COMPARISONS + 1 }, () => pair(20)).flat();
  expect([changes(many).length, changes(many, 1 / 4).length]).toEqual([2 * MAX_COMPARISONS, MAX_COMPARISONS / 2]);
  const unlike = [
    ...Array<string>(2000).fill(`-${"a,".repeat(199)}`),
    ...Array<string>(2000).fill(`+${"b;".repeat(199)}`),
  ];
  expect(shape(unlike)).toEqual(unlike);
});
