/** The project's own vectors, which the Rust side reads too. */

import { readFileSync } from "node:fs";
import { bytesToHex as hex, hexToBytes } from "@noble/hashes/utils.js";
import { expect, test } from "vitest";
import { concat, fromBase64Url, toBase64Url, uint32, utf8 } from "../src/protocol/bytes";
import { openCardFrom } from "../src/protocol/card";
import { type Code, parseCode, parseLink } from "../src/protocol/code";
import * as frames from "../src/protocol/frames";
import { sealLetter, startDialling, startJoining } from "../src/protocol/handshakes";
import * as iroh from "../src/protocol/iroh";
import { checkWords, fromSecretBytes, ticket } from "../src/protocol/keys";
import { encodeMessage, promptDigest } from "../src/protocol/messages";
import { challenge } from "../src/protocol/passkey";
import { parseRecovery } from "../src/protocol/recovery";
import * as schemas from "../src/protocol/schemas";
import { visible } from "../src/protocol/text";

const load = (name: string) =>
  JSON.parse(readFileSync(new URL(`../../../tests/vectors/${name}`, import.meta.url), "utf8"));
const unhex = (text: string) => hexToBytes(text.replaceAll(" ", ""));
const shown = ({ nameplate, secret }: Code) => `${nameplate}-${secret.slice(0, 4)}-${secret.slice(4)}`;
const { codes, links, texts, keys, cards, pairing, channel, messages, ...unknown } = load("protocol-v1.json");
const device = fromSecretBytes(unhex(keys.device_secret));
const hostKey = fromBase64Url(keys.host_key);

/** Plays back given bytes as randomness. */
function tape(bytes: string) {
  let offset = 0;
  return (length: number) => {
    offset += length;
    return unhex(bytes).slice(offset - length, offset);
  };
}

test("no group of vectors goes untested", () => {
  expect(unknown).toEqual({});
});

test("codes, links and hidden characters", () => {
  const code = (parsed = parseCode("")) => (typeof parsed === "string" ? parsed : shown(parsed));
  const link = (parsed = parseLink("")) =>
    typeof parsed === "string" ? parsed : `${shown(parsed.code)} at ${parsed.relay}`;
  expect(codes.map(({ text }) => ({ text, result: code(parseCode(text)) }))).toEqual(codes);
  expect(links.map(({ text }) => ({ text, result: link(parseLink(text)) }))).toEqual(links);
  expect(texts.map(({ text }) => ({ text, result: visible(text) }))).toEqual(texts);
});

test("keys, tickets and check words", async () => {
  expect(toBase64Url(device.publicKey)).toBe(keys.device_key);
  expect(hex(await ticket(device, hostKey, keys.origin))).toBe(keys.ticket);
  expect(checkWords(hostKey, device.publicKey)).toBe(keys.check_words);
  await expect(device.agree(new Uint8Array(32))).rejects.toThrow("WeakKey");
});

test("cards", () => {
  const open = (signed) => {
    try {
      return openCardFrom(signed, hostKey).name;
    } catch (error) {
      return (error as Error).message;
    }
  };
  expect(cards.map((card) => ({ case: card.case, signed: card.signed, result: open(card.signed) }))).toEqual(cards);
});

test("pairing", async () => {
  const start = () => startJoining(parseCode(pairing.code) as Code, device, tape(pairing.device_random));
  const joining = await start();
  const { session, third } = await joining.finish(unhex(pairing.reply), { name: pairing.name });
  expect([hex(joining.first), hex(third), hex(session.peer)]).toEqual([pairing.first, pairing.third, hex(hostKey)]);
  expect(session.open(unhex(pairing.from_host))).toEqual(utf8("cards"));
  for (const bad of pairing.bad_replies) {
    await expect((await start()).finish(unhex(bad.frames[0]), { name: "" }), bad.case).rejects.toThrow(
      /Malformed|Decryption/,
    );
  }
});

test("a channel", async () => {
  const open = async () => {
    const dialling = await startDialling(device, hostKey, tape(channel.device_random));
    expect(hex(dialling.first)).toBe(channel.first);
    return dialling.finish(unhex(channel.reply));
  };
  const session = await open();
  expect(hex(session.seal(utf8("hello")))).toBe(channel.hello);
  expect(channel.from_host.map((frame) => session.open(unhex(frame)))).toEqual([utf8("one"), utf8("two")]);

  for (const bad of channel.last_frame_refused) {
    const session = await open();
    for (const frame of bad.frames.slice(0, -1)) session.open(unhex(frame));
    for (const frame of [bad.frames.at(-1), ...channel.from_host])
      expect(() => session.open(unhex(frame)), bad.case).toThrow("Decryption");
  }
});

test("messages", () => {
  for (const { text, digest } of messages.prompts) {
    expect([promptDigest(text), schemas.parseJson(schemas.prompt, text)]).toEqual([digest, JSON.parse(text)]);
  }
  for (const message of messages.from_host)
    expect(schemas.parseJson(schemas.fromHost, JSON.stringify(message))).toEqual(message);
  for (const message of messages.pair_from_host)
    expect(schemas.parseJson(schemas.pairFromHost, JSON.stringify(message))).toEqual(message);
  for (const message of [...messages.from_device, ...messages.pair_from_device]) {
    const json = utf8(JSON.stringify(message));
    expect(encodeMessage(message)).toEqual([concat(uint32(json.length), json)]);
  }
});

test("the messages about agents", () => {
  const { prompts, from_host } = load("agents-v1.json");
  for (const prompt of prompts) expect(schemas.parseJson(schemas.prompt, JSON.stringify(prompt))).toEqual(prompt);
  for (const message of from_host)
    expect(schemas.parseJson(schemas.fromHost, JSON.stringify(message))).toEqual(message);
});

test("the messages about apps and guests", () => {
  const { from_host, pair_from_host } = load("apps-v1.json");
  for (const message of from_host)
    expect(schemas.parseJson(schemas.fromHost, JSON.stringify(message))).toEqual(message);
  for (const message of pair_from_host)
    expect(schemas.parseJson(schemas.pairFromHost, JSON.stringify(message))).toEqual(message);
});

test("the messages about passkeys and push, and what a passkey signs", () => {
  const { prompts, from_host, challenges } = load("phone-v1.json");
  for (const prompt of prompts) expect(schemas.parseJson(schemas.prompt, JSON.stringify(prompt))).toEqual(prompt);
  for (const message of from_host)
    expect(schemas.parseJson(schemas.fromHost, JSON.stringify(message))).toEqual(message);
  for (const it of challenges)
    expect(hex(challenge(keys.host_id, device.publicKey, it.nonce ?? "", it.request))).toBe(it.challenge);
});

test("links to hosts on iroh, and what a caller shows there", async () => {
  const { iroh_id: id, hosts, damaged_links, alpns, ...unknown } = load("iroh-v1.json");
  expect(unknown).toEqual({});
  for (const { routes, link, recovery_link } of hosts) {
    const [relay, relays] = [routes[0].origin, routes.at(-1).relays];
    const code = { nameplate: "7K3M", secret: "0Q1ZHV9X" };
    expect(parseLink(link)).toEqual({ code, relay, iroh: { id, relays: relays.slice(0, 1) } });
    expect(parseRecovery(new URL(recovery_link).hash)).toEqual({
      secret: unhex(keys.device_secret),
      hosts: [{ id: keys.host_id, noiseKey: keys.host_key, relay, iroh: { id, relays }, name: "laptop" }],
    });
  }
  for (const text of damaged_links) expect(parseLink(text), text).toBe("Endpoint");
  const target = { host: fromBase64Url(keys.host_id), ticket: await ticket(device, hostKey, iroh.TICKET_ORIGIN) };
  expect({ ticket: iroh.alpns(target).map(hex), nameplate: iroh.alpns({ nameplate: "7K3M" }).map(hex) }).toEqual(alpns);
});

test("letters, the recovery link and the messages about devices", async () => {
  const { letters, recovery_link, from_host, pair_from_host, from_device, ...unknown } = load("mail-v1.json");
  expect(unknown).toEqual({});
  for (const { letter, random, sealed } of letters)
    expect(hex(await sealLetter(letter, device, hostKey, tape(random)))).toBe(sealed);
  for (const message of from_host)
    expect(schemas.parseJson(schemas.fromHost, JSON.stringify(message))).toEqual(message);
  for (const message of pair_from_host)
    expect(schemas.parseJson(schemas.pairFromHost, JSON.stringify(message))).toEqual(message);
  for (const message of from_device)
    expect(encodeMessage(message)[0]?.subarray(4)).toEqual(utf8(JSON.stringify(message)));

  const { hash } = new URL(recovery_link);
  const hosts = [{ id: keys.host_id, noiseKey: keys.host_key, relay: keys.origin, name: "laptop" }];
  expect(parseRecovery(hash)).toEqual({ secret: unhex(keys.device_secret), hosts });
  for (let length = "#h=".length; length < hash.length; length++)
    expect(parseRecovery(hash.slice(0, length)), `cut at ${length}`).toBe("Damaged");
  expect(parseRecovery("#c=7K3M0Q1ZHV9X")).toBeUndefined();
});

test("the relay's frames", () => {
  const { frames: good, malformed } = load("relay-v1.json");
  const [host, ticket, hi] = [new Uint8Array(32).fill(2), new Uint8Array(32).fill(6), utf8("hi")];
  const sent = {
    "dial host": frames.dialFrame({ host, ticket }, hi),
    "dial nameplate": frames.dialFrame({ nameplate: "7K3M" }, hi),
    post: frames.postFrame(host, ticket, hi),
    data: frames.dataFrame(hi),
    credit: frames.creditFrame(131_072),
    pong: frames.pongFrame(),
  };
  const received = {
    data: { kind: "data", bytes: hi },
    credit: { kind: "credit", amount: 131_072 },
    close: { kind: "close" },
    ping: { kind: "ping" },
    posted: { kind: "posted" },
    "no slot": { kind: "refused", refusal: { why: "no_slot" } },
    busy: { kind: "refused", refusal: { why: "busy" } },
    "no such code": { kind: "refused", refusal: { why: "no_such_code" } },
    offline: { kind: "refused", refusal: { why: "offline" } },
    "offline for a minute": { kind: "refused", refusal: { why: "offline", seconds: 60 } },
  };
  for (const [name, frame] of Object.entries(sent)) expect(frame, name).toEqual(unhex(good[name]));
  for (const [name, frame] of Object.entries(received))
    expect(frames.decodeFrame(unhex(good[name])), name).toEqual(frame);
  for (const bytes of [...Object.values<string>(malformed), good.login])
    expect(() => frames.decodeFrame(unhex(bytes))).toThrow("Malformed");
});
