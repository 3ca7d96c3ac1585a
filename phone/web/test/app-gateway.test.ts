/** wicket's side of a frame's port, between a hand-made frame and a hand-made host. */

import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { type LocalServer, MAX_EXCHANGES, serveFrame } from "../src/apps/gateway";
import { Link } from "../src/apps/link";
import { PORT_WINDOW, PortStream, StreamError } from "../src/apps/port-stream";
import { STALL_TIMEOUT_MS } from "../src/apps/semaphore";
import { Tunnel } from "../src/apps/tunnel";
import type { KnownHost } from "../src/client/keyring";
import { type ListedApp, MAX_PIECE, MAX_STREAMS, type ScriptCookie } from "../src/generated/protocol";
import { concat, uint32, utf8 } from "../src/protocol/bytes";
import { encodePart } from "../src/protocol/stream-frames";
import { Stream } from "../src/protocol/yamux-stream";

vi.mock("../src/client/transport/reach", () => ({ addressOf: () => ({}) }));

interface Seen {
  head: { kind: string; target: string };
  stream: Stream;
  wasReset: boolean;
}

let seen: Seen[];
let frame: MessagePort;
let closing: AbortController;

function hostStream(): Stream {
  let entry: Seen | undefined;
  const stream: Stream = new Stream({
    data(bytes) {
      if (entry) return;
      entry = { head: JSON.parse(new TextDecoder().decode(bytes.subarray(5))), stream, wasReset: false };
      seen.push(entry);
    },
    window() {},
    reset: () => entry && Object.assign(entry, { wasReset: true }),
  });
  return stream;
}

function answer(index: number, cookies: ScriptCookie[] = []): void {
  const json = utf8(JSON.stringify({ status: 200, headers: [], cookies }));
  seen[index]?.stream.onData(
    concat(Uint8Array.of(1), uint32(json.length), json, encodePart({ kind: "end", bytes: utf8("") })),
  );
}

function portFor(fields: object = {}): MessagePort {
  const { port1, port2 } = new MessageChannel();
  frame.postMessage({ kind: "http", method: "GET", target: "/", headers: [], length: 0, ...fields }, [port2]);
  return port1;
}

const request = (fields?: object) => new PortStream(portFor(fields), "client");
const next = (port: MessagePort) =>
  new Promise((resolve) => port.addEventListener("message", (event) => resolve(event.data), { once: true }));
/** The port is ordered, so all that was sent before has been taken once this is refused. */
const caughtUp = () => expect(request({ target: "" }).receiveHead()).rejects.toThrow("malformed");

function start(local?: LocalServer): void {
  seen = [];
  closing = new AbortController();
  const link = {
    yamux: { open: hostStream },
    network: [],
    isCut: false,
    opened: Promise.resolve(),
    drained: async () => {},
  };
  vi.spyOn(Link, "open").mockResolvedValue(link as unknown as Link);
  const { port1, port2 } = new MessageChannel();
  frame = port2;
  serveFrame(
    port1,
    new Tunnel(
      () => ({}) as KnownHost,
      {} as ListedApp,
      closing.signal,
      () => {},
    ),
    closing.signal,
    () => {},
    { local },
  );
}
beforeEach(() => start());
afterEach(() => closing.abort());

test("requests beyond the streams wait in order, and those beyond the queue are refused", async () => {
  const portStreams = Array.from({ length: MAX_EXCHANGES }, (_, index) => request({ target: `/${index}` }));
  await expect(request().receiveHead()).rejects.toThrow("busy");
  expect(seen.length).toBe(MAX_STREAMS);
  portStreams[MAX_STREAMS]?.close();
  await caughtUp();
  portStreams[0]?.close();
  await expect.poll(() => seen[MAX_STREAMS]?.head.target).toBe(`/${MAX_STREAMS + 1}`);
  expect(seen.filter(({ wasReset }) => !wasReset).length).toBe(MAX_STREAMS);
});

test("requests that wait behind streams that never end are refused in the end", async () => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const portStreams = Array.from({ length: MAX_STREAMS + 2 }, () => request());
  await caughtUp();
  vi.advanceTimersByTime(STALL_TIMEOUT_MS - 1);
  portStreams[0]?.close();
  await vi.waitFor(() => expect(seen.length).toBe(MAX_STREAMS + 1), { interval: 0 });
  vi.advanceTimersByTime(STALL_TIMEOUT_MS - 1);
  await caughtUp();
  expect(portStreams.at(-1)?.signal.aborted).toBe(false);
  vi.advanceTimersByTime(1);
  await expect(portStreams.at(-1)?.receiveHead()).rejects.toThrow("busy");
});

test("a message cannot name an app", async () => {
  request({ app: "other", host: "other" });
  await expect.poll(() => seen[0]?.head).toEqual({ kind: "http", method: "GET", target: "/", headers: [], length: 0 });
});

test.each([
  ["an absolute target", { target: "http://localhost/" }],
  ["a negative length", { length: -1 }],
  ["an endless list of headers", { headers: new Array(2 ** 30) }],
  ["an unknown kind", { kind: "answer" }],
])("%s never reaches the host", async (_, fields) => {
  await expect(request(fields).receiveHead()).rejects.toThrow("malformed");
  expect(seen).toEqual([]);
});

test.each([
  ["parts beyond its credit", Array(8).fill({ kind: "piece", buffer: new ArrayBuffer(PORT_WINDOW) })],
  ["a part that is too large", [{ kind: "piece", buffer: new ArrayBuffer(MAX_PIECE + 1) }]],
  ["more credit than a window", [{ kind: "credit", amount: PORT_WINDOW + 1 }]],
  ["a response", [{ kind: "head", head: { status: 200, headers: [], network: [] } }]],
])("a frame that sends %s loses its stream", async (_, messages) => {
  const port = portFor({ method: "POST", length: 1e9 });
  expect(await next(port)).toEqual({ kind: "credit", amount: PORT_WINDOW });
  for (const message of messages) port.postMessage(message);
  await expect.poll(() => seen[0]?.wasReset).toBe(true);
});

test("a request waits for the cookie writes before it, which go one at a time", async () => {
  frame.onmessage = () => frame.postMessage({ kind: "cookies_taken" });
  for (const cookie of ["a=1", "a=2"]) frame.postMessage({ kind: "cookie", target: "/", cookie });
  request();
  for (const [index, kind] of ["cookie", "cookie", "http"].entries()) {
    await caughtUp();
    expect(seen.slice(index).map(({ head }) => head.kind)).toEqual([kind]);
    answer(index);
  }
});

test("the frame has a response's cookies before it has the response", async () => {
  const cookies = [{ name: "a", value: "1", path: "/" }];
  const answered = vi.fn();
  const head = request().receiveHead().then(answered);
  await caughtUp();
  answer(0, cookies);
  expect(await next(frame)).toEqual({ cookies, written: 0 });
  await caughtUp();
  expect(answered).not.toHaveBeenCalled();
  frame.postMessage({ kind: "cookies_taken" });
  await head;
});

test("after a cut a GET is repeated once, and a POST never", async () => {
  const [get, post] = [request(), request({ method: "POST" })];
  await caughtUp();
  for (const { stream } of seen) stream.onEnd(new StreamError("unreachable"));
  await expect(post.receiveHead()).rejects.toThrow("unreachable");
  seen[2]?.stream.onEnd(new StreamError("unreachable"));
  await expect(get.receiveHead()).rejects.toThrow("unreachable");
  expect(seen.map(({ head }) => head)).toMatchObject([{ method: "GET" }, { method: "POST" }, { method: "GET" }]);
});

test("a restarted worker's requests are reset, and WebSockets are not", async () => {
  request();
  request({ kind: "socket", protocols: [] });
  await caughtUp();
  frame.postMessage({ kind: "worker_restarted" });
  await caughtUp();
  expect(seen.map(({ wasReset }) => wasReset)).toEqual([true, false]);
});

test("an app cannot number a change itself, and its own server still gets a header of that name", async () => {
  const headers = [["Change-Id", "queue:9"]];
  for (const target of ["/.wicket/data/items", "/api"]) request({ method: "POST", target, headers });
  await expect.poll(() => seen.map(({ head }) => head)).toMatchObject([{ headers: [] }, { headers }]);
});

test("after an app has closed, only its changes are still taken", async () => {
  const taken: PortStream[] = [];
  closing.abort();
  start({
    cookies: [],
    keepCookies() {},
    outlivesFrame: ({ method }) => method === "POST",
    answer: (_, portStream) => new Promise(() => taken.push(portStream)),
  });
  for (const method of ["GET", "POST"]) request({ method });
  await expect.poll(() => taken.length).toBe(2);
  closing.abort();
  request({ method: "POST" });
  await expect(request().receiveHead()).rejects.toThrow("cancelled");
  expect(taken.map(({ signal }) => signal.aborted)).toEqual([true, false, false]);
});
