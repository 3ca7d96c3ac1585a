/** Rules that each parser keeps for any input. A failure prints the seed and the smallest such input. */

import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseContact } from "../src/apps/contact";
import { joinObject, splitObject } from "../src/apps/offline/json";
import { applyOperations, parseOperations, WrongKind } from "../src/apps/offline/operations";
import { findFile, parseRange } from "../src/apps/offline/paths";
import { Transcript } from "../src/client/runs/transcript";
import { ALPHABET } from "../src/generated/protocol";
import { INVISIBLE } from "../src/generated/text-samples";
import { ByteQueue } from "../src/protocol/byte-queue";
import { concat, fromBase64Url, toBase64Url, Violation } from "../src/protocol/bytes";
import { parseCode, parseInvitation, parseLink } from "../src/protocol/code";
import { dataFrame, decodeFrame } from "../src/protocol/frames";
import { delimit, Splitter } from "../src/protocol/iroh";
import { encodeMessage, MessageReader } from "../src/protocol/messages";
import { parseRecovery } from "../src/protocol/recovery";
import { parseOrigin } from "../src/protocol/routes";
import { fromRun } from "../src/protocol/run-schemas";
import * as schemas from "../src/protocol/schemas";
import { encodePart, readPart } from "../src/protocol/stream-frames";
import { visible } from "../src/protocol/text";
import { Yamux } from "../src/protocol/yamux";
import { StreamEnded } from "../src/protocol/yamux-stream";

fc.configureGlobal({ numRuns: Number(process.env.WICKET_SEEDS ?? 1000), seed: Number(process.env.WICKET_SEED ?? 0) });

const VECTORS = new URL("../../../tests/vectors/", import.meta.url);
const parts = (json: unknown): unknown[] => [
  json,
  ...(json instanceof Object ? Object.values(json).flatMap(parts) : []),
];
const examples = readdirSync(VECTORS).flatMap((name) =>
  parts(JSON.parse(readFileSync(new URL(name, VECTORS), "utf8"))),
);
const links = examples.filter((it): it is string => typeof it === "string" && /^\w+:.*#/.test(it));
const anyText = fc.string({ unit: "binary" });
const bytes = fc.uint8Array({ maxLength: 300 });
const cuts = fc.array(fc.nat(), { maxLength: 6 });

/** One of these, with a stretch replaced. */
function damaged(texts: string[]) {
  const stretch = fc.oneof(
    anyText,
    fc.constantFrom("", "&", "#", "+", "%", "@", "://", "null", "[]", "-1", '"', "1e999"),
  );
  return fc.tuple(fc.constantFrom(...texts), fc.nat(), fc.nat(12), stretch).map(([text, start, length, instead]) => {
    const at = start % text.length;
    return text.slice(0, at) + instead + text.slice(at + length);
  });
}

function split(whole: Uint8Array, at: number[]) {
  const ends = [...at.map((cut) => cut % (whole.length + 1)).sort((one, other) => one - other), whole.length];
  return ends.map((end, index) => whole.subarray(ends[index - 1] ?? 0, end));
}

/** Any other error would pass for a fault of the app's. */
function unlessRefused<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Violation || error instanceof StreamEnded) return undefined;
    throw error;
  }
}

function holds<T extends [unknown, ...unknown[]]>(...args: Parameters<typeof fc.property<T>>) {
  fc.assert(fc.property(...args));
}

test("a code survives any case and separators, and nothing else is taken for one", () => {
  const symbol = fc.tuple(fc.constantFrom(...ALPHABET), fc.boolean(), fc.constantFrom("", " ", "-", "\u2013", "\n"));
  holds(fc.array(symbol, { minLength: 11, maxLength: 13 }), (typed) => {
    const meant = typed.map(([symbol]) => symbol).join("");
    const text = typed.map(([symbol, isLower, gap]) => (isLower ? symbol.toLowerCase() : symbol) + gap).join("");
    expect(parseCode(text)).toEqual(
      meant.length === 12 ? { nameplate: meant.slice(0, 4), secret: meant.slice(4) } : "Length",
    );
  });
});

test("a code or a link is found inside what keyboards and sentences add", () => {
  const code = { nameplate: "7K3M", secret: "0Q1ZHV9X" };
  const typed = [
    "7K3M-0Q1Z-HV9X",
    "７Ｋ３Ｍ－０Ｑ１Ｚ－ＨＶ９Ｘ",
    "７ｋ３ｍーｏｑｌｚ\u3000ｈｖ９ｘ",
    "7K3M. 0Q1Z. HV9X",
  ];
  const wrappings = ["@.", "@。", "@．", "@, ", "“@”.", "(@)", "[@]", "`@`", "_@_", "「@」", "\u202A@\u202C", "<@>!"];
  for (const wrap of wrappings.map((wrapping) => (text: string) => wrapping.replace("@", text))) {
    for (const text of typed.map(wrap)) expect(parseCode(text), text).toEqual(code);
    for (const relay of ["https://relay.example", "http://[::1]"]) {
      const link = `https://app.example/#c=7K3M0Q1ZHV9X&r=${relay}`;
      expect(parseLink(wrap(link))).toEqual({ code, relay });
      expect(parseLink(wrap(`${link}&for=guest`))).toEqual({ code, relay, isForGuest: true });
    }
  }
});

test("a damaged link is a mistake, or leads to plain origins with a whole code", () => {
  holds(damaged(links), (text) => {
    const [link, invitation] = [parseLink(text), parseInvitation(text)];
    const named = typeof link === "string" ? [] : [link.relay, ...(link.iroh?.relays ?? [])];
    for (const origin of [...named, invitation?.relay]) expect(origin && parseOrigin(origin)).toBe(origin);
    if (typeof link !== "string") expect([link.code.secret.length, named.some(Boolean)]).toEqual([8, true]);
  });
});

test("a damaged recovery link is refused, or has a whole key and a way to each host", () => {
  const fragments = links.filter((link) => link.includes("recovery=")).map((link) => link.split("#")[1] ?? "");
  holds(damaged(fragments), (text) => {
    const link = parseRecovery(text);
    if (typeof link !== "object") return;
    expect(link.secret).toHaveLength(32);
    for (const { relay, iroh, spares = [] } of link.hosts) {
      expect(relay ?? iroh).toBeDefined();
      for (const origin of [relay, ...spares]) expect(origin && parseOrigin(origin)).toBe(origin);
    }
  });
  holds(fc.constantFrom(...fragments), fc.nat(), (text, cut) => {
    expect(parseRecovery(text.slice(0, cut % text.length))).not.toBeTypeOf("object");
  });
});

test("a damaged message is refused, or reads the same when it is written again", () => {
  const messages = examples.filter((it) => it instanceof Object && ("kind" in it || "request" in it));
  holds(damaged(messages.map((message) => JSON.stringify(message))), (text) => {
    for (const schema of [schemas.fromHost, schemas.pairFromHost, schemas.prompt] as schemas.Schema<object>[]) {
      const read = unlessRefused(() => schemas.parseJson(schema, text));
      if (read) expect(schemas.parseJson(schema, JSON.stringify(read))).toEqual(read);
    }
  });
});

test("any bytes are a frame or are refused, and data comes back as it went", () => {
  holds(fc.integer({ min: 10, max: 19 }), bytes, (kind, rest) => {
    const frame = unlessRefused(() => decodeFrame(concat(Uint8Array.of(kind), rest)));
    expect(frame?.kind === "data").toBe(kind === 11 && rest.length >= 4);
    expect([decodeFrame(dataFrame(rest)), fromBase64Url(toBase64Url(rest))]).toEqual([
      { kind: "data", bytes: rest },
      rest,
    ]);
  });
});

test("messages come out whole wherever the stream is cut", () => {
  holds(fc.array(anyText, { maxLength: 4 }), cuts, (names, at) => {
    const [reader, read] = [new MessageReader(), [] as string[]];
    for (const piece of split(concat(...names.flatMap((app) => encodeMessage({ app }))), at)) {
      reader.push(piece);
      for (let json = reader.next(); json; json = reader.next()) read.push(JSON.parse(json).app);
    }
    expect(read).toEqual(names);
  });
  holds(fc.array(bytes, { maxLength: 4 }), cuts, (messages, at) => {
    const splitter = new Splitter();
    expect(split(concat(...messages.map(delimit)), at).flatMap((piece) => splitter.push(piece))).toEqual(messages);
  });
});

test("a stream's parts come out as they went in", async () => {
  const part = fc.record({ kind: fc.constantFrom("piece", "text", "end"), bytes: bytes.map((it) => concat(it)) });
  const property = fc.asyncProperty(fc.array(part, { maxLength: 4 }), cuts, async (sent, at) => {
    const queue = new ByteQueue();
    for (const piece of split(concat(...sent.map(encodePart)), at)) queue.push(piece);
    for (const expected of sent) expect(await readPart({ read: async (most) => queue.take(most) })).toEqual(expected);
    expect(queue.length).toBe(0);
  });
  await fc.assert(property);
});

test("yamux answers any frames alike, wherever they are cut", () => {
  const frame = fc.tuple(fc.nat(3), fc.nat(15), fc.nat(3), fc.nat(9)).map(([type, flags, id, length]) => {
    return Uint8Array.of(0, type, 0, flags, 0, 0, 0, id, 0, 0, 0, length, ...new Uint8Array(type === 0 ? length : 0));
  });
  holds(fc.array(fc.oneof({ arbitrary: frame, weight: 9 }, bytes)), cuts, (frames, at) => {
    const run = (pieces: Uint8Array[]) => {
      const sent: Uint8Array[] = [];
      const yamux = new Yamux((frame) => sent.push(frame));
      yamux.open();
      return [unlessRefused(() => pieces.map((piece) => yamux.push(piece)).length > 0), sent];
    };
    expect(run(split(concat(...frames), at))).toEqual(run([concat(...frames)]));
  });
});

test("no hidden character is shown, and no other is lost", () => {
  const hidden = fc
    .constantFrom(...INVISIBLE)
    .chain(([min, max]) => fc.integer({ min, max }).map((it) => String.fromCodePoint(it)));
  const isHidden = (code: number) => INVISIBLE.some(([first, last]) => first <= code && code <= last);
  holds(fc.array(fc.oneof(anyText, hidden)), (pieces) => {
    const shown = visible(pieces.join(""));
    // A selector or a joiner that follows a visible character outside ASCII may belong to it.
    const unexplained = shown.replace(/([^ -~⟩\p{DI}])(?:[\ufe0e\ufe0f]|\p{Join_C})/gu, "$1");
    expect([...unexplained].filter((character) => isHidden(character.codePointAt(0) ?? 0))).toEqual([]);
    expect(shown.replace(/⟨U\+(\w+)⟩/g, (_, hex) => String.fromCodePoint(Number.parseInt(hex, 16)))).toBe(
      pieces.join(""),
    );
  });
});

test("a damaged page of a conversation is refused, or gives rows that a repeat does not change", () => {
  const { runs } = JSON.parse(readFileSync(new URL("../fuzz/seeds.json", VECTORS), "utf8"));
  const texts = runs.filter((it: object) => "entries" in it || "changes" in it).map((it: object) => JSON.stringify(it));
  let pages = 0;
  holds(damaged(texts), (text) => {
    const read = unlessRefused(() => schemas.parseJson(fromRun, text));
    if (read) expect(schemas.parseJson(fromRun, JSON.stringify(read))).toEqual(read);
    if (read?.kind !== "later") return;
    const transcript = new Transcript();
    const rows = () => structuredClone(transcript.groups.flatMap((group) => group.rows));
    transcript.apply({ kind: "latest", entries: read.entries, has_earlier: false, usage: null });
    const first = rows();
    if (read.entries.some(({ seq }, index) => seq !== index + 1)) return;
    transcript.apply(read);
    expect(rows()).toEqual(first);
    pages++;
  });
  expect(pages).toBeGreaterThan(0);
});

test("any operations are refused, do not fit, or give JSON, and leave the old value as it was", () => {
  const item = fc.record({ id: fc.oneof(fc.nat(2), fc.constantFrom("0", "a")), done: fc.jsonValue({ maxDepth: 1 }) });
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), item, fc.array(item, { maxLength: 3 }), fc.nat(2));
  const name = fc.constantFrom("add", "update", "remove", "merge", "increment", "set", "__proto__");
  const operation = fc.tuple(name, value).map(([name, argument]) => `{"${name}":${JSON.stringify(argument)}}`);
  holds(value, fc.array(operation, { maxLength: 3 }), (held, texts) => {
    const [before, operations] = [JSON.stringify(held), parseOperations(`[${texts.join()}]`)];
    try {
      const after = JSON.stringify(applyOperations(held, operations ?? []));
      expect(JSON.stringify(JSON.parse(after))).toBe(after);
    } catch (error) {
      if (!(error instanceof WrongKind)) throw error;
    }
    expect([JSON.stringify(held), Object.keys(Object.prototype)]).toEqual([before, []]);
  });
});

test("any object splits into its members, and joins to the same value", () => {
  const key = fc.oneof(anyText, fc.constantFrom('"', "\\", "{", ":", ",", "]"));
  holds(fc.dictionary(key, fc.oneof(fc.jsonValue(), key)), fc.nat(2), (object, indent) => {
    const text = JSON.stringify(object, null, indent);
    expect(JSON.parse(joinObject(splitObject(text)))).toEqual(JSON.parse(text));
  });
});

test("any path leads to a file of the offline copy, to a folder of the same origin, or nowhere", () => {
  const files = new Map(["/index.html", "/a/index.html", "/a/b.js", "/c.html"].map((name) => [name, true]));
  holds(damaged(["/a", "/a/b.js?x=1", "/c", "/%61/"]), fc.boolean(), (target, wantsPage) => {
    const found = findFile(files, `/${target.slice(1)}`, wantsPage);
    if (found && "file" in found) expect(files.has(found.file)).toBe(true);
    else if (found) expect(new URL(found.redirect, "https://app.test").origin).toBe("https://app.test");
  });
  holds(damaged(["bytes=0-9", "bytes=-5", "bytes=5-"]), fc.nat(20), (header, size) => {
    const { start = 0, end = size } = parseRange(header, size) ?? {};
    expect(start >= 0 && end <= size).toBe(true);
  });
});

test("a damaged link of an app calls or writes to nobody but those who are shown", () => {
  holds(damaged(["tel:+1 (555) 010-0199", "mailto:a@b.test,c@d.test?subject=Hi&body=x&bcc=e@f.test"]), (url) => {
    const contact = parseContact(url);
    if (!contact) return;
    const { protocol, pathname, searchParams } = new URL(contact.href);
    const shown = contact.shown.replace(contact.kind === "call" ? /[ ()./-]/g : / /g, "");
    expect([protocol, pathname]).toEqual([contact.kind === "call" ? "tel:" : "mailto:", shown]);
    expect([...searchParams.keys()].filter((name) => name !== "subject" && name !== "body")).toEqual([]);
  });
});
