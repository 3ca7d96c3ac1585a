import { expect, test } from "vitest";
import { MAX_WORDS } from "../src/client/runs/rows";
import { MAX_ROWS, MAX_SIZE, Transcript } from "../src/client/runs/transcript";
import type { Item, LogEntry } from "../src/generated/protocol";
import { fromRun } from "../src/protocol/run-schemas";
import { parseJson } from "../src/protocol/schemas";

const numbered = (items: Item[], from = 1): LogEntry[] => items.map((item, at) => ({ ...item, seq: from + at, at: 0 }));
const rowsOf = ({ groups }: Transcript) => groups.flatMap(({ rows }) => rows);
const words = (id: string, text: string, replaces?: boolean): Item => ({ kind: "words", id, text, replaces });
const call = (command: string): Item => ({
  kind: "call",
  id: "c",
  tool: "Bash",
  action: { kind: "command", command },
  cut: 0,
});
const message = (kind: "queued" | "delivered"): Item => ({
  kind: "message",
  id: "m",
  text: "Hi",
  by: "Pixel",
  has_image: false,
  state: { kind },
});

function holding(entries: LogEntry[], has_earlier = false) {
  const transcript = new Transcript();
  transcript.apply({ kind: "latest", entries, has_earlier, usage: null });
  return transcript;
}

test("the rows are the same wherever the pages part", () => {
  const result: Item = { kind: "result", call: "c", output: "ok", exit_code: 0, failed: false, cut: 0 };
  const log = numbered([
    words("a", "dra"),
    words("a", "ft"),
    call("l"),
    words("a", "one", true),
    message("queued"),
    words("a", " two"),
    call("ls"),
    result,
    message("delivered"),
    words("b", "end"),
  ]);
  const expected = [
    { seq: 1, text: "one two" },
    { seq: 3, call: { action: { command: "ls" } }, result: { output: "ok" } },
    { seq: 5, state: { kind: "delivered" } },
    { seq: 10, text: "end" },
  ];
  for (let start = 1; start < log.length; start++) {
    for (let end = start + 1; end <= log.length; end++) {
      const transcript = holding(log.slice(start, end), true);
      transcript.apply({ kind: "earlier", entries: log.slice(0, start), has_earlier: false });
      // The first of these is one that it has.
      transcript.apply({ kind: "later", entries: log.slice(end - 1), has_later: false });
      expect(rowsOf(transcript)).toMatchObject(expected);
    }
  }
});

test("the oldest rows go at either limit, and a page that would leave a gap is not taken", () => {
  const notices = (count: number, text = "") => numbered(Array(count).fill({ kind: "notice", text }));
  expect(rowsOf(holding(notices(MAX_ROWS)))).toHaveLength(MAX_ROWS);
  const many = holding(notices(MAX_ROWS + 1));
  expect([rowsOf(many).length <= MAX_ROWS, many.hasEarlier, many.isFull]).toEqual([true, true, true]);
  const { first } = many;
  many.apply({ kind: "earlier", entries: notices(1), has_earlier: false });
  expect([many.first, rowsOf(many)[0]?.seq]).toEqual([first, first]);

  const large = rowsOf(holding(notices(400, "x".repeat(32_000))));
  expect([large.length * 32_000 <= MAX_SIZE, large.at(-1)?.seq]).toEqual([true, 400]);
  const [endless] = rowsOf(holding(numbered([...Array(9).fill(words("a", "x".repeat(32_000))), words("a", "end")])));
  expect(endless).toMatchObject({ text: expect.stringMatching(new RegExp(`^…x{${MAX_WORDS - 4}}end$`)) });
});

test("an entry that cannot be read costs only itself", () => {
  const entries = [{ kind: "later" }, { kind: "words", text: 1 }, words("a", "fine")].map((item, seq) => ({
    ...item,
    seq,
    at: 0,
  }));
  expect(parseJson(fromRun, JSON.stringify({ kind: "later", entries, has_later: false }))).toMatchObject({
    entries: [{ kind: "unknown", seq: 0 }, { kind: "unknown", seq: 1 }, { text: "fine" }],
  });
});
