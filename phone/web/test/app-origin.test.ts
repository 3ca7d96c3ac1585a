/** The parts of an app origin's scripts that need no browser. */

import { describe, expect, test, vi } from "vitest";
import { CookieView, MAX_COOKIE } from "../apps/boot/cookie-view";
import { injectShim, MAX_PREAMBLE } from "../apps/worker/inject";
import { confine, outsideOrigins } from "../apps/worker/policy";

const { WEB, CLOSED, ONLINE } = vi.hoisted(() => ({
  WEB: "https://wicket.test",
  CLOSED: "https://app-01.test",
  ONLINE: "https://app-09.test",
}));
vi.mock("../src/apps/origins", async (original) => ({
  ...(await original<object>()),
  WEB_ORIGINS: [WEB],
  ONLINE_ORIGINS: [ONLINE],
  POOL: [CLOSED, ONLINE],
}));

describe("the shim's tag", () => {
  const TAG = '<script src="/wicket-shim.js" nonce="n"></script>';

  async function injected(bytes: Uint8Array, step: number): Promise<Buffer> {
    const chunks = new ReadableStream({
      start(controller) {
        for (let at = 0; at < bytes.length; at += step) controller.enqueue(bytes.subarray(at, at + step));
        controller.close();
      },
    });
    return Buffer.from(await new Response(chunks.pipeThrough(injectShim("n"))).arrayBuffer());
  }

  test.each([
    "|",
    "|plain é",
    "<!DOCTYPE html>\n|<script>first()</script>",
    '\ufeff<!-- <head> --> <!doctype html><HTML lang="a>b"><head data-x=\'>\'>\n|<meta charset="utf-8">',
    '<?xml version="1.0"?><!DOCTYPE html PUBLIC "x"><html>|<header>',
    "<!--><!doctype html>|<script>first() // --></script>",
    "<!doctype html>|<html lang='never closed",
  ])("goes at the bar in %j, however it is split", async (marked) => {
    for (const step of [1, 2, 7, 1000]) {
      expect((await injected(Buffer.from(marked.replace("|", "")), step)).toString()).toBe(marked.replace("|", TAG));
    }
  });

  test("takes the document's encoding", async () => {
    const [little, expected] = ["", TAG].map((tag) => Buffer.from(`\ufeff<!doctype html>${tag}é`, "utf16le")) as [
      Buffer,
      Buffer,
    ];
    expect(await injected(little, 3)).toEqual(expected);
    expect(await injected(little.swap16(), 3)).toEqual(expected.swap16());
    expect(await injected(Buffer.from("<html>é", "latin1"), 3)).toEqual(Buffer.from(`<html>${TAG}é`, "latin1"));
  });

  test.each(["<!doctype html><p>so far", `<!--${"x".repeat(MAX_PREAMBLE)}`])(
    "does not wait for the end (%#)",
    async (start) => {
      const { readable, writable } = injectShim("n");
      void writable.getWriter().write(new TextEncoder().encode(start));
      expect(new TextDecoder().decode((await readable.getReader().read()).value)).toContain(TAG);
    },
  );
});

describe("the policy", () => {
  const policies = (given: string) =>
    confine([["content-security-policy", given]], { origin: CLOSED, outside: [], nonce: "n" })
      .get("content-security-policy")
      ?.split(", ");

  test("a closed origin allows no outside host, whatever it is told", () => {
    expect(outsideOrigins(CLOSED, ["https://api.test"])).toEqual([]);
  });

  test("an online origin allows plain origins, and none of wicket's", () => {
    const good = ["https://api.test", "http://127.0.0.1:1234"];
    const bad = [
      "*",
      "https:",
      "https://*.test",
      "https://a.test; script-src *",
      "https://a.test/path",
      "http://wicket.test",
      `${WEB}:443`,
      WEB,
      CLOSED,
    ];
    expect(outsideOrigins(ONLINE, [...bad, ...good])).toEqual(good);
  });

  test.each([
    ["default-src 'none'; frame-ancestors 'none'", `default-src ${CLOSED}/wicket-shim.js`],
    [
      "default-src 'self'; script-src 'unsafe-inline'",
      `default-src 'self'; script-src 'unsafe-inline' ${CLOSED}/wicket-shim.js`,
    ],
    ["script-src 'nonce-a' 'strict-dynamic'", "script-src 'nonce-a' 'strict-dynamic' 'nonce-n'"],
    ["img-src 'self'; REPORT-URI https://out.test; report-to out", "img-src 'self'"],
    ["img-src *,report-uri https://out.test", "img-src *"],
  ])("the app's %j follows wicket's as %j", (given, kept) => {
    expect(policies(given)).toEqual([...(policies("") ?? []), kept]);
  });

  test("headers that forbid the frame or report elsewhere are dropped", () => {
    const dropped = ["X-Frame-Options", "content-security-policy-report-only", "reporting-endpoints", "nel"];
    const headers = confine(
      [...dropped, "etag", "referrer-policy"].map((name) => [name, "x"]),
      { origin: CLOSED, outside: [] },
    );
    expect(dropped.filter((name) => headers.has(name))).toEqual([]);
    expect([headers.get("etag"), headers.get("referrer-policy")]).toEqual(["x", "same-origin"]);
  });
});

describe("document.cookie", () => {
  test("shows the cookies of a path, the longest path first", () => {
    const view = new CookieView();
    view.update({ cookies: ["/", "/a", "/ab"].map((path) => ({ name: "at", value: path, path })), written: 0 });
    view.write("/a/b/page", "here=1", 0);
    expect(["/", "/a", "/a/b/c", "/abc"].map((path) => view.read(path, 0))).toEqual([
      "at=/",
      "at=/a; at=/",
      "here=1; at=/a; at=/",
      "at=/",
    ]);
  });

  test("shows a write until the jar has it", () => {
    const view = new CookieView();
    const cookies = [{ name: "a", value: "old", path: "/" }];
    view.write("/", "a=new", 0);
    view.update({ cookies, written: 0 });
    expect(view.read("/", 0)).toBe("a=new");
    view.update({ cookies, written: 1 });
    expect(view.read("/", 0)).toBe("a=old");
  });

  test.each(["Max-Age=0", "expires=Thu, 01 Jan 1970 00:00:00 GMT"])("forgets a cookie on %s", (attribute) => {
    const view = new CookieView();
    view.update({ cookies: [{ name: "a", value: "1", path: "/" }], written: 0 });
    view.write("/", `a=; ${attribute}`, 1);
    expect(view.read("/", 1)).toBe("");
  });

  test("ignores what a browser would", () => {
    const writes = ["a=1; HttpOnly", "a=".padEnd(MAX_COOKIE + 1, "x"), "a=".padEnd(MAX_COOKIE, "x")];
    expect(writes.map((text) => new CookieView().write("/", text, 0))).toEqual([false, false, true]);
  });
});
