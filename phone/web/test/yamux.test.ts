import { describe, expect, test } from "vitest";
import { MAX_HEAD, MAX_PIECE, MAX_PLAINTEXT } from "../src/generated/protocol";
import { concat, readUint32, uint32, utf8, Violation } from "../src/protocol/bytes";
import { encodeHead, encodePart, readHead, readPart } from "../src/protocol/stream-frames";
import { Yamux } from "../src/protocol/yamux";
import { STREAM_WINDOW, StreamEnded } from "../src/protocol/yamux-stream";

const [DATA, WINDOW, PING, GO_AWAY] = [0, 1, 2, 3];
const [SYN, ACK, FIN, RST] = [1, 2, 4, 8];

const header = (type: number, flags: number, id: number, length: number) =>
  concat(Uint8Array.of(0, type, 0, flags), uint32(id), uint32(length));
const data = (id: number, body: Uint8Array, flags = 0) => concat(header(DATA, flags, id, body.length), body);
/** Everything that can happen without the host has happened by the next task. */
const settled = () => new Promise((resolve) => setImmediate(resolve));

function client() {
  const sent: Uint8Array[] = [];
  const yamux = new Yamux((frame) => sent.push(frame));
  const total = (type: number, id: number) =>
    sent
      .filter((frame) => frame[1] === type && readUint32(frame, 4) === id)
      .reduce((sum, frame) => sum + readUint32(frame, 8), 0);
  return { yamux, sent, total };
}

describe("yamux", () => {
  test("streams have odd numbers, and open with their first bytes", async () => {
    const { yamux, sent } = client();
    const [first, second] = [yamux.open(), yamux.open()];
    await first.write(utf8("a"));
    await first.write(utf8("b"));
    await second.write(utf8("c"));
    expect(sent).toEqual([data(1, utf8("a"), SYN), data(1, utf8("b")), data(3, utf8("c"), SYN)]);
  });

  test("frames may be split anywhere", async () => {
    const { yamux } = client();
    const [first, second] = [yamux.open(), yamux.open()];
    const bytes = concat(data(1, utf8("he"), ACK), data(3, utf8("other")), data(1, utf8("llo")));
    for (const byte of bytes) yamux.push(Uint8Array.of(byte));
    expect([await first.read(5), await second.read(5)]).toEqual([utf8("hello"), utf8("other")]);
  });

  test("a writer stops at its window, and holds up no other stream", async () => {
    const { yamux, sent, total } = client();
    const writing = yamux.open().write(new Uint8Array(STREAM_WINDOW + 10));
    await yamux.open().write(utf8("x"));
    yamux.push(header(WINDOW, 0, 1, 4));
    await settled();
    expect(total(DATA, 1)).toBe(STREAM_WINDOW + 4);
    yamux.push(header(WINDOW, 0, 1, 6));
    await writing;
    expect(total(DATA, 1)).toBe(STREAM_WINDOW + 10);
    expect(sent.every((frame) => frame.length <= MAX_PLAINTEXT)).toBe(true);
  });

  test("the window goes back only as bytes are read", async () => {
    const { yamux, total } = client();
    const stream = yamux.open();
    yamux.push(data(1, new Uint8Array(STREAM_WINDOW)));
    await settled();
    expect(total(WINDOW, 1)).toBe(0);
    await stream.read(STREAM_WINDOW / 2);
    expect(total(WINDOW, 1)).toBe(STREAM_WINDOW / 2);
    yamux.push(data(1, new Uint8Array(STREAM_WINDOW / 2)));
    expect(() => yamux.push(data(1, new Uint8Array(1)))).toThrow(Violation);
  });

  test("a ping is answered, and its answer is not", () => {
    const { yamux, sent } = client();
    yamux.push(concat(header(PING, SYN, 0, 77), header(PING, ACK, 0, 78)));
    expect(sent).toEqual([header(PING, ACK, 0, 77)]);
  });

  test.each([FIN, RST])("what came before the end with flag %i stays readable", async (flag) => {
    const { yamux } = client();
    const stream = yamux.open();
    const writing = stream.write(new Uint8Array(STREAM_WINDOW + 1));
    yamux.push(data(1, utf8("last"), flag));
    await expect(writing).rejects.toThrow(StreamEnded);
    expect(await stream.read(4)).toEqual(utf8("last"));
    await expect(stream.read(1)).rejects.toThrow(StreamEnded);
  });

  test("a reset is sent once, and late frames are ignored", async () => {
    const { yamux, sent } = client();
    const stream = yamux.open();
    await stream.write(utf8("a"));
    const reading = stream.read(1);
    stream.reset();
    stream.reset();
    yamux.open().reset();
    yamux.push(data(1, utf8("late")));
    await expect(reading).rejects.toThrow(StreamEnded);
    expect(sent.slice(1)).toEqual([header(WINDOW, RST, 1, 0)]);
  });

  test("closing fails every stream, and opens no more", async () => {
    const { yamux } = client();
    const reading = yamux.open().read(1);
    yamux.close(new Error("cut"));
    await expect(reading).rejects.toThrow("cut");
    expect(() => yamux.open()).toThrow("cut");
  });

  test.each([
    ["another version", Uint8Array.of(1, ...header(PING, 0, 0, 0).subarray(1))],
    ["an unknown type", header(4, 0, 0, 0)],
    ["a frame beyond any window, before its body", header(DATA, 0, 1, STREAM_WINDOW + 1)],
    ["a stream from the host", header(WINDOW, SYN, 2, 0)],
    ["going away", header(GO_AWAY, 0, 0, 0)],
  ])("the channel ends on %s", (_, bytes) => {
    expect(() => client().yamux.push(bytes)).toThrow();
  });
});

describe("a stream's frames", () => {
  function source(bytes: Uint8Array) {
    let at = 0;
    return {
      async read(length: number) {
        at += length;
        if (at > bytes.length) throw new StreamEnded();
        return bytes.slice(at - length, at);
      },
    };
  }
  const frame = (kind: number, payload: Uint8Array) => concat(Uint8Array.of(kind), uint32(payload.length), payload);

  test("each kind has its number", async () => {
    const head = { status: 200, headers: [["a", "b"]], cookies: [] };
    const stream = source(
      concat(frame(1, utf8(JSON.stringify(head))), frame(2, utf8("p")), frame(4, utf8("t")), frame(3, utf8(""))),
    );
    expect(await readHead(stream)).toEqual(head);
    for (const [kind, number, text] of [
      ["piece", 2, "p"],
      ["text", 4, "t"],
      ["end", 3, ""],
    ] as const) {
      expect(await readPart(stream)).toEqual({ kind, bytes: utf8(text) });
      expect(encodePart({ kind, bytes: utf8(text) })).toEqual(frame(number, utf8(text)));
    }
  });

  test("sizes are checked before anything is read", async () => {
    expect((await readPart(source(frame(2, new Uint8Array(MAX_PIECE))))).bytes.length).toBe(MAX_PIECE);
    await expect(readPart(source(concat(Uint8Array.of(2), uint32(MAX_PIECE + 1))))).rejects.toThrow(Violation);
    await expect(readHead(source(concat(Uint8Array.of(1), uint32(MAX_HEAD + 1))))).rejects.toThrow(Violation);
  });

  test("a frame out of place is refused", async () => {
    await expect(readHead(source(frame(2, utf8("{}"))))).rejects.toThrow(Violation);
    await expect(readHead(source(frame(1, utf8("{}"))))).rejects.toThrow(Violation);
    await expect(readPart(source(frame(1, utf8("{}"))))).rejects.toThrow(Violation);
  });

  test("a head that a host would refuse is not made", () => {
    const head = (length: number) => ({ kind: "cookie" as const, target: "/", cookie: "x".repeat(length) });
    const room = MAX_HEAD - JSON.stringify(head(0)).length;
    expect(encodeHead(head(room))?.length).toBe(5 + MAX_HEAD);
    expect(encodeHead(head(room + 1))).toBeUndefined();
  });
});
