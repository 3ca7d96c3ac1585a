/** Finds which words of a diff's lines changed. It is outside the first load, since a diff can be read without it. */

// The package's index would bring its other comparisons along.
import { diffArrays } from "diff/lib/diff/array.js";
import type { Line } from "./diff-rows";

/** Pairs each removed line with the most alike of the next few added ones. */
export function markWords(lines: Line[], share: number): void {
  let removed: Line[] = [];
  let added: Line[] = [];
  let left = Math.floor(MAX_COMPARISONS * share);
  const pair = (): void => {
    let next = 0;
    for (const old of removed) {
      const candidates = added.slice(next, next + Math.min(MAX_CANDIDATES, left));
      left -= candidates.length;
      const [best] = candidates
        .flatMap((line, skipped) => compare(old, line).map((likeness) => ({ line, skipped, ...likeness })))
        .sort((one, other) => other.score - one.score);
      if (!best) continue;
      [old.stretches, best.line.stretches] = [best.before, best.after];
      next += best.skipped + 1;
    }
    [removed, added] = [[], []];
  };
  for (const line of lines) {
    const sign = line.text.charAt(0);
    if (sign === "+") added.push(line);
    else if (sign !== "\\" && (sign !== "-" || added.length > 0)) pair();
    if (sign === "-") removed.push(line);
  }
  pair();
}

/** Empty where the lines are too long or too unlike for marks to help. */
function compare(old: Line, fresh: Line): { score: number; before: string[]; after: string[] }[] {
  const longest = Math.max(old.text.length, fresh.text.length);
  if (longest > MAX_COMPARED) return [];
  const changes = diffArrays(wordsOf(old), wordsOf(fresh), { maxEditLength: MAX_EDITS }) ?? [];
  const [before, after] = [[""], [""]];
  let kept = 0;
  for (const { value, added, removed } of changes) {
    const text = value.join("");
    if (!added) extend(before, text, removed);
    if (!removed) extend(after, text, added);
    if (!added && !removed) kept += text.trim().length;
  }
  const score = kept / Math.max(old.text.slice(1).trim().length, fresh.text.slice(1).trim().length);
  const isReadable = Math.max(before.length, after.length) <= MAX_STRETCHES;
  return score >= MIN_LIKENESS && isReadable ? [{ score, before, after }] : [];
}

/** An emoji is one word, since its joiners would count as hidden in a stretch that held only half of it. */
function wordsOf({ text }: Line): string[] {
  return (
    text.slice(1).match(/(?:[\p{L}\p{N}\p{M}_]+| +|.)(?:\p{Join_C}.|[\p{M}\p{EMod}\u{e0020}-\u{e007f}])*/gsu) ?? []
  );
}

function extend(stretches: string[], text: string, isChanged: boolean): void {
  const endsChanged = stretches.length % 2 === 0;
  stretches.push(endsChanged === isChanged ? stretches.pop() + text : text);
}

/** Pairs of lines in one prompt. Past these limits a line is still shown as changed, only without marked words. */
export const MAX_COMPARISONS = 400;
/** Characters in a line. */
export const MAX_COMPARED = 400;
/** Words added and removed. A comparison costs this times the length. */
const MAX_EDITS = 40;
const MAX_CANDIDATES = 4;
const MAX_STRETCHES = 13;
const MIN_LIKENESS = 0.4;
