/** The phone keeps a server app's scripts, styles and pictures, and asks the server whether they have changed. */

import { createServer } from "node:http";
import { describe, expect, test } from "vitest";
import { listen } from "../support/ports";
import { blockServerFiles, keptServerFiles } from "../support/web/server-files";
import { BROWSERS } from "./driver/engines";
import type { Phone } from "./driver/phone";
import { choose, GUEST, SharedApps, switchTo } from "./shared-apps";

const MB = 1024 * 1024;
const LONG_AGO = "Sat, 01 Jan 2000 00:00:00 GMT";

/** Serves any path. Its query gives further response headers, and `size` a length. `answers` has each status. */
async function fileServer() {
  const state = { text: "one", etag: '"1"', status: 200, answers: [] as string[] };
  const server = createServer(({ url = "", headers }, response) => {
    const { pathname, searchParams } = new URL(url, "http://app");
    if (pathname === "/") return void response.writeHead(200, { "content-type": "text/html" }).end("<h1>Ready</h1>");
    const { size = 0, ...given } = Object.fromEntries(searchParams);
    const isKnown = headers["if-none-match"] === state.etag;
    const status = state.status === 200 && isKnown ? 304 : state.status;
    if (pathname === "/file") state.answers.push(`${status}`);
    const own = { "content-type": "text/css", "x-answer": state.answers.length, etag: state.etag, ...given };
    response.writeHead(status, own).end(state.text.padEnd(Number(size)));
  });
  return { state, url: `http://127.0.0.1:${await listen(server)}` };
}

const kept = ({ page }: Phone) => page.evaluate(keptServerFiles);

describe.each(BROWSERS)("%s", (engine) => {
  async function start() {
    const [shared, { state, url }] = await Promise.all([SharedApps.start(engine), fileServer()]);
    const phone = await shared.open("shop", url);
    await phone.app.sees("Ready");
    const get = (target: string, headers: Record<string, string> = {}) =>
      phone.app.evaluate(
        async (target, headers) => {
          const response = await fetch(target, { headers });
          return `${response.status} ${(await response.text()).trim()} ${response.headers.get("x-answer")}`;
        },
        target,
        headers,
      );
    const keep = async (target: string) => {
      await get(target);
      await expect.poll(() => kept(phone)).toContain(target);
    };
    return { shared, state, url, phone, get, keep };
  }

  test("a kept file is used only when the server says that it is current, and goes when the app is unshared", async () => {
    const { shared, state, url, phone, get, keep } = await start();
    await keep("/file");
    await switchTo(phone, "shop");
    await phone.app.sees("Ready");
    expect(await get("/file")).toBe("200 one 2");
    expect(await get("/file", { "if-none-match": '"1"' })).toBe("304  3");
    state.status = 403;
    expect(await get("/file")).toBe("403 one 4");
    Object.assign(state, { status: 200, text: "two", etag: '"2"' });
    expect(await get("/file")).toBe("200 two 5");
    expect(state.answers).toEqual(["200", "304", "304", "403", "200"]);
    await expect
      .poll(async () => [await get("/file"), state.answers.at(-1)])
      .toEqual([expect.stringMatching(/^200 two/), "304"]);

    // Servers that make an ETag from a file's size and date can give the same one to another version's file.
    state.text = "new";
    await shared.deploy("shop", url, ["https://example.com"]);
    await expect.poll(() => get("/file").catch(String)).toMatch(/^200 new/);

    await shared.host.run(["app", "unshare", "shop", GUEST]).all();
    await expect.poll(() => kept(phone)).toEqual([]);
  });

  test("pages, data, secrets and what cannot be checked are not kept", async () => {
    const { phone, get, keep } = await start();
    const target = (headers: Record<string, string>) => `/file?${new URLSearchParams(headers)}`;
    for (const headers of [
      { "content-type": "text/html" },
      { "content-type": "application/json" },
      { "cache-control": "private, No-Store" },
      { etag: "", "last-modified": LONG_AGO },
      { size: `${4 * MB + 1}`, "content-type": "image/png" },
    ] as Record<string, string>[]) {
      await get(target(headers));
    }
    await keep("/file");
    expect(await kept(phone)).toEqual(["/file"]);
  });

  test("a reload gets new styles, however long their server lets a browser keep them", async () => {
    const { state, phone } = await start();
    const load = (headers: Record<string, string>) =>
      phone.app.evaluate(
        async (href) => {
          const link = Object.assign(document.createElement("link"), { rel: "stylesheet", href });
          await new Promise((loaded) => document.head.appendChild(link).addEventListener("load", loaded));
          return getComputedStyle(document.body).zIndex;
        },
        `/file?${new URLSearchParams(headers)}`,
      );
    for (const version of ["1", "2"]) {
      Object.assign(state, { text: `body { position: relative; z-index: ${version} }`, etag: `"${version}"` });
      for (const headers of [{ etag: "", "last-modified": LONG_AGO }, { "cache-control": "max-age=3600" }] as Record<
        string,
        string
      >[]) {
        expect(await load(headers)).toBe(version);
      }
      await phone.app.evaluate(() => void document.body.append("Before the reload"));
      await choose(phone, "Reload");
      await expect.poll(() => phone.app.evaluate(() => document.body.textContent).catch(String)).toBe("Ready");
    }
  });

  test("a file comes from the server while the phone's database gives no answer", async () => {
    const { state, phone, get, keep } = await start();
    await keep("/file");
    await phone.page.evaluate(blockServerFiles);
    expect(await get("/file")).toBe("200 one 2");
    expect(state.answers).toEqual(["200", "200"]);
  });

  test("the oldest files make room for new ones", async () => {
    const { phone, keep } = await start();
    const targets = [1, 2, 3, 4, 5, 6, 7].map((number) => `/${number}?size=${4 * MB}`);
    for (const target of targets) await keep(target);
    expect(await kept(phone)).toEqual(targets.slice(1));
  });
});
