/** Version 2 of an app channel, against the vectors that the Rust side made. */

import { readFileSync } from "node:fs";
import { bytesToHex as hex, hexToBytes as unhex } from "@noble/hashes/utils.js";
import { expect, test } from "vitest";
import { AppChannel } from "../src/apps/app-channel";
import { ConnectionError } from "../src/client/transport/pipe";
import { QueuedPipe } from "../src/client/transport/queued-pipe";
import { MAX_PLAINTEXT } from "../src/generated/protocol";
import { AesGcm } from "../src/protocol/aes-gcm";
import { concat, fromBase64Url, utf8 } from "../src/protocol/bytes";
import { startChannelHandshake } from "../src/protocol/handshakes";
import { fromSecretBytes } from "../src/protocol/keys";

const load = (name: string) =>
  JSON.parse(readFileSync(new URL(`../../../tests/vectors/${name}`, import.meta.url), "utf8"));
const [{ keys }, vector] = [load("protocol-v1.json"), load("app-channel-v2.json")];

class RecordingPipe extends QueuedPipe {
  readonly carrier = "relay";
  readonly sent: Uint8Array[] = [];
  constructor(incoming: string[]) {
    super();
    this.inbox.push(...incoming.map(unhex));
  }
  protected onQueued() {
    this.sent.push(...this.outbox.splice(0));
  }
  protected onTaken() {}
  protected onEnded() {}
  protected silence() {
    return new ConnectionError({ why: "silent" });
  }
}

async function open(incoming: string[] = []) {
  const [device, host] = [fromSecretBytes(unhex(keys.device_secret)), fromBase64Url(keys.host_key)];
  const random = () => unhex(vector.device_random);
  const { first, handshake } = await startChannelHandshake(device, host, random, "appV2", AesGcm);
  expect(hex(first)).toBe(vector.first);
  await handshake.read(unhex(vector.reply));
  const [{ sending, receiving }, pipe] = [handshake.split(), new RecordingPipe(incoming)];
  return { channel: new AppChannel(pipe, new AesGcm(sending), new AesGcm(receiving)), pipe, sending };
}

test("writes that follow each other at once share a message, and the host's messages open in order", async () => {
  const { channel, pipe } = await open(vector.from_host);
  channel.send(utf8("hel"));
  channel.send(utf8("lo"));
  expect(channel.backlog).toBe(2);
  await channel.drained();
  expect([pipe.sent.map(hex), channel.backlog]).toEqual([[vector.hello], 0]);
  expect([await channel.receive(), await channel.receive()]).toEqual([utf8("one"), utf8("two")]);
});

test("writes keep their order while earlier ones are being encrypted, and no message is too long", async () => {
  const { channel, pipe, sending } = await open();
  const writes = [MAX_PLAINTEXT, 1, MAX_PLAINTEXT, 40_000, 3].map((length, index) =>
    new Uint8Array(length).fill(index),
  );
  for (const bytes of writes) await channel.send(bytes);
  await channel.drained();
  const host = new AesGcm(sending);
  const opened = await Promise.all(pipe.sent.map((message) => host.open(message)));
  expect(Math.max(...opened.map(({ length }) => length))).toBe(MAX_PLAINTEXT);
  expect(hex(concat(...opened))).toBe(hex(concat(...writes)));
});

test("nothing opens after a message that was replayed, reordered, reflected or damaged", async () => {
  for (const bad of vector.last_frame_refused) {
    const { channel } = await open([...bad.frames, ...vector.from_host]);
    for (const _ of bad.frames.slice(1)) await channel.receive();
    for (let tries = 0; tries < 3; tries++) await expect(channel.receive(), bad.case).rejects.toThrow("Decryption");
  }
  expect.assertions(24);
});
