import { expect, test } from "vitest";
import { MAX_HOST_MESSAGE } from "../src/generated/protocol";
import { concat, uint32 } from "../src/protocol/bytes";
import { encodeMessage, MessageReader } from "../src/protocol/messages";
import { fromHost, parseJson } from "../src/protocol/schemas";

const parse = (message: unknown) => parseJson(fromHost, JSON.stringify(message));

test("later kinds and fields are ignored, and a later refusal is no revocation", () => {
  expect(parse({ kind: "later", x: 1 })).toEqual({ kind: "unknown" });
  expect(parse({ kind: "pong", x: 1 })).toEqual({ kind: "pong" });
  expect(parse({ kind: "refused", reason: "later" })).toEqual({ kind: "refused", reason: "unknown" });
  expect(parse({ kind: "receipt", prompt: "p", receipt: { kind: "later" } })).toMatchObject({
    receipt: { kind: "unknown" },
  });
});

test("a known kind with wrong fields is refused", () => {
  for (const bad of [{ kind: "prompt", text: 1 }, { kind: "ended" }, { kind: 1 }, null, []])
    expect(() => parse(bad)).toThrow("Malformed");
});

test("messages are found wherever the stream is split", () => {
  const stream = concat(...encodeMessage({ kind: "hello" }), ...encodeMessage({ kind: "ping" }));
  for (let at = 0; at <= stream.length; at++) {
    const reader = new MessageReader();
    const read = [stream.subarray(0, at), stream.subarray(at)].flatMap((part) => {
      reader.push(part);
      return [reader.next(), reader.next()];
    });
    expect(read.filter(Boolean)).toEqual(['{"kind":"hello"}', '{"kind":"ping"}']);
  }
});

test("a length past the limit is refused before its bytes come", () => {
  const announce = (length: number) => {
    const reader = new MessageReader();
    reader.push(uint32(length));
    return reader.next();
  };
  expect(announce(MAX_HOST_MESSAGE)).toBeUndefined();
  expect(() => announce(MAX_HOST_MESSAGE + 1)).toThrow("Malformed");
});

test("half an emoji in feedback does not spoil the answer", () => {
  const answer = { decision: "deny" as const, feedback: `🙂${"🙂"[0]}`, choices: [], accepts_cut: false };
  const reader = new MessageReader();
  reader.push(concat(...encodeMessage({ kind: "answer", prompt: "p", digest: "d", answer })));
  expect(reader.next()).toContain('"feedback":"🙂\uFFFD"');
});
