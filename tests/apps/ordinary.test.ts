import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Fixture, LARGE, LETTERS, sha256 } from "./fixture/server";
import { cookiesSent, fetched, openEvents, openSocket, READY, setByScript, setByServer } from "./fixture/steps";
import { ROUTES } from "./routes";

describe.each(ROUTES)("%s", (_, { visit }) => {
  async function start() {
    const fixture = await Fixture.start();
    const app = await visit(() => fixture.url);
    await app.sees(READY);
    return { fixture, app };
  }

  test("root-relative assets, modules and a worker load, also on a deep path after a reload", async () => {
    const { fixture, app } = await start();
    const isWhole = async () => {
      await app.sees("Imported on demand");
      await app.sees(`Worker fetched ${LETTERS}`);
      const looks = () => [
        document.images[0]?.naturalWidth,
        getComputedStyle(document.querySelector("h1") as Element).color,
      ];
      await expect.poll(() => app.evaluate(looks)).toEqual([7, "rgb(1, 2, 3)"]);
    };
    await isWhole();
    await app.press("June");
    await app.sees("Route /notes/2024/june?sort=new");
    expect(fixture.requests).not.toContain("GET /notes/2024/june?sort=new");
    await app.reload();
    await app.sees("Route /notes/2024/june?sort=new");
    expect(fixture.requests).toContain("GET /notes/2024/june?sort=new");
    await isWhole();
  });

  test("redirects are followed after a fetch and after a form", async () => {
    const { app } = await start();
    for (const [status, method, body] of [
      [303, "GET", ""],
      [307, "POST", "milk"],
    ]) {
      const response = await fetched(app, `/redirect?status=${status}`, { method: "POST", body: "milk" });
      expect(response).toMatchObject({ status: 200, redirected: true, path: "/echo" });
      expect(JSON.parse(response.text)).toMatchObject({ method, body });
      if (body) expect(JSON.parse(response.text).headers["content-type"]).toMatch("text/plain");
    }
    await app.fill("[name=name]", "Ann & Bo");
    await app.press("Sign");
    await app.sees("Thanks by GET: signed=Ann & Bo");
    expect(await app.evaluate(() => location.pathname)).toBe("/thanks");
  });

  test("cookies pass both ways, and scripts never see an HttpOnly one", async () => {
    const { app } = await start();
    const visible = () => app.evaluate(() => document.cookie.split("; ").sort());
    await setByServer(app, "secret=1; HttpOnly", "plain=2", "aside=3; Path=/aside");
    expect(await visible()).toEqual(["plain=2"]);
    expect(await setByScript(app, "mine=4")).toContain("mine=4");
    expect(await cookiesSent(app)).toEqual(["mine=4", "plain=2", "secret=1"]);
    await app.reload();
    expect(await visible()).toEqual(["mine=4", "plain=2"]);
    await setByScript(app, "plain=; Max-Age=0");
    await setByServer(app, "secret=; Max-Age=0");
    expect(await cookiesSent(app)).toEqual(["mine=4"]);
  });

  test("a file of several megabytes is uploaded whole", async () => {
    const { app } = await start();
    const folder = mkdtempSync(join(tmpdir(), "wk-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const photo = randomBytes(6 << 20);
    writeFileSync(join(folder, "photo.bin"), photo);
    await app.upload("[name=file]", join(folder, "photo.bin"));
    await app.press("Upload");
    await app.sees(`Got photo.bin ${sha256(photo)}`);
  });

  test("a download comes whole, in a range, or not at all if unchanged", async () => {
    const { app } = await start();
    const digest = await app.evaluate(async () => {
      const bytes = await (await fetch("/large")).arrayBuffer();
      return [...new Uint8Array(await crypto.subtle.digest("SHA-256", bytes))];
    });
    expect(Buffer.from(digest).toString("hex")).toBe(sha256(LARGE));
    const ask = (headers: Record<string, string>) => fetched(app, "/letters", { headers });
    expect(await ask({ range: "bytes=2-4" })).toMatchObject({
      status: 206,
      text: "cde",
      headers: { "content-range": "bytes 2-4/26" },
    });
    expect(await ask({ "if-none-match": '"one"' })).toMatchObject({ status: 304, text: "" });
    expect(await ask({ "if-none-match": '"old"' })).toMatchObject({
      status: 200,
      text: LETTERS,
      headers: { etag: '"one"' },
    });
  });

  test("server-sent events come one by one, until the page goes", async () => {
    const { fixture, app } = await start();
    const heard = await openEvents(app);
    await expect.poll(heard).toEqual(["hello"]);
    fixture.announce("again");
    await expect.poll(heard).toEqual(["hello", "again"]);
    await app.reload();
    await expect.poll(() => fixture.listeners.size).toBe(0);
  });

  test("a WebSocket carries text, bytes, a subprotocol and close codes", async () => {
    const { fixture, app } = await start();
    const first = await openSocket(app, ["old", "new"]);
    await expect.poll(first.log).toEqual(["open new"]);
    for (const message of ["grüß", [0, 255, 7], "leave"]) await first.send(message);
    await expect.poll(first.log).toEqual(["open new", "text grüß", "bytes 0,255,7", "close 4001 asked to"]);
    const second = await openSocket(app);
    await expect.poll(second.log).toEqual(["open"]);
    await second.close(4002, "done");
    await expect.poll(() => fixture.closes).toContain("4002 done");
  });
});
