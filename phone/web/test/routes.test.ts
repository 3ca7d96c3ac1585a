import { expect, test } from "vitest";
import { concat } from "../src/protocol/bytes";
import { parseInvitation, parseLink } from "../src/protocol/code";
import { delimit, Splitter } from "../src/protocol/iroh";
import { parseRecovery } from "../src/protocol/recovery";
import { MAX_IROH_RELAYS } from "../src/protocol/routes";

const [A, B, ID] = ["A".repeat(43), "B".repeat(43), "_-".repeat(21).concat("A")];
const START = "https://app.example/w/#c=7K3M0Q1ZHV9X";
const iroh = { id: ID, relays: ["https://iroh.example"] };

test.for([
  [`${START}&i=${ID}@iroh.example`, { iroh }],
  [`${START}&r=relay.example&i=${ID}%40iroh.example`, { relay: "https://relay.example", iroh }],
  [`${START}&i=${ID}@http://127.0.0.1:3340`, { iroh: { id: ID, relays: ["http://127.0.0.1:3340"] } }],
  [` wicket:#c=7K3M0Q1ZHV9X&i=${ID}@iroh.example&for=guest\n`, { iroh, isForGuest: true }],
  ["wicket:#c=7K3M0Q1ZHV9X&r=relay.example", { relay: "https://relay.example" }],
] as const)("the routes of %s", ([text, routes]) => {
  expect(parseLink(text)).toEqual({ code: { nameplate: "7K3M", secret: "0Q1ZHV9X" }, ...routes });
});

test("an empty relay beside an endpoint is damage", () => {
  expect(parseLink(`${START}&r=&i=${ID}@iroh.example`)).toBe("Route");
});

test("an invitation says whether a typed code will do", () => {
  const of = (rest: string) => parseInvitation(`https://app.example/#for=guest${rest}`);
  expect(["&r=none", `&i=${ID}@iroh.example`].map(of)).toEqual([{ needsLink: true }, { needsLink: true }]);
  expect(["", `&r=relay.example&i=${ID}@iroh.example`].map(of)).toEqual([{}, { relay: "https://relay.example" }]);
});

test("a recovery link gives each host its own routes, and leaves none without", () => {
  const [laptop, vm] = [`h=${A}+${B}+https://relay.example+my+laptop`, `h=${B}+${A}+-+vm`];
  const endpoint = (host: string, count = 1) => `i=${host}+${ID}${"+https://iroh.example".repeat(count)}`;
  const parse = (...parts: string[]) => parseRecovery(`#${parts.join("&")}&recovery=${A}`);
  expect(parse(laptop, vm, endpoint(B))).toEqual({
    secret: new Uint8Array(32),
    hosts: [
      { id: A, noiseKey: B, relay: "https://relay.example", name: "my laptop" },
      { id: B, noiseKey: A, iroh, name: "vm" },
    ],
  });
  expect(parse(vm, endpoint(B, MAX_IROH_RELAYS))).not.toBe("Damaged");
  for (const parts of [
    [vm],
    [laptop, endpoint(B)],
    [laptop, endpoint(A, 0)],
    [vm, endpoint(B, MAX_IROH_RELAYS + 1)],
    [vm, endpoint(B), endpoint(B)],
  ]) {
    expect(parse(...parts), parts.join("&")).toBe("Damaged");
  }
});

test.for([1, 3, 1000, 70_000])("messages survive a stream that is cut every %i bytes", (step) => {
  const messages = [0, 1, 258, 65_535, 0].map((length) => Uint8Array.from({ length }, (_, index) => index));
  const [stream, splitter, split] = [concat(...messages.map(delimit)), new Splitter(), [] as Uint8Array[]];
  for (let at = 0; at < stream.length; at += step) split.push(...splitter.push(stream.subarray(at, at + step)));
  expect(split).toEqual(messages);
  expect([...stream.subarray(0, 7)]).toEqual([0, 0, 0, 1, 0, 1, 2]);
});

test("a message that two bytes cannot measure is not sent", () => {
  expect(() => delimit(new Uint8Array(65_536))).toThrow("Malformed");
});
