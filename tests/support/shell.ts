import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { listen } from "./ports";
import type { World } from "./world";

const TYPES = { ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html" };

/** A static host with the app under a sub-path. It sends no policy, and lets browsers cache all for an hour. */
export async function staticSite(world: World) {
  const folder = world.folder("site");
  const server = createServer(({ url = "" }, response) => {
    if (site.isDown) return void response.destroy();
    site.asked.push(url);
    const file = join(folder, url.endsWith("/") ? "index.html" : basename(url));
    if (!url.startsWith("/tools/wicket/") || !existsSync(file)) return void response.writeHead(404).end();
    const headers = { "content-type": TYPES[extname(file)] ?? "text/plain", "cache-control": "max-age=3600" };
    response.writeHead(200, headers).end(readFileSync(file));
  });
  const origin = `http://localhost:${await listen(server)}`;
  const site = {
    webUrl: `${origin}/tools/wicket`,
    asked: [] as string[],
    isDown: false,
    bytes: (name: string) => readFileSync(join(folder, name)),
    read: (name: string) => readFileSync(join(folder, name), "utf8"),
    write: (name: string, text: string) => writeFileSync(join(folder, name), text),
    /** Exports the app with app origins under this name, which is all that tells one export from another. */
    async publish(pool: string) {
      const origins = `http://${pool}-{}.localhost:${new URL(origin).port}`;
      await world.wicket("none", ["web", "export", folder, "--web-url", site.webUrl, "--app-origins", origins]).all();
    },
    /** Changes one file as a new build would, with its digest in the worker. */
    rebuild(name: string, text: string) {
      const digest = (content: string) => createHash("sha256").update(content).digest("base64");
      site.write("worker.js", site.read("worker.js").replace(digest(site.read(name)), digest(text)));
      site.write(name, text);
    },
  };
  await site.publish("first");
  return site;
}

export async function shellIsReady(page: Page) {
  await expect.poll(() => page.evaluate(() => navigator.serviceWorker.controller?.state)).toBe("activated");
}

/** The names of the files in each cache. */
export function cachedFiles(page: Page) {
  return page.evaluate(async () => {
    const names = async (cache: string) =>
      (await (await caches.open(cache)).keys()).map(({ url }) => url.slice(url.lastIndexOf("/") + 1)).sort();
    return Promise.all((await caches.keys()).map(names));
  });
}

/** Tells the page that it has gone out of sight, or come back. */
export function setHidden(page: Page, value: boolean) {
  return page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);
}

/** Replaces text in the one stored prompt, and puts a damaged one before it. */
export function alterStoredPrompt(page: Page, from: string, to: string) {
  return page.evaluate(
    async ({ from, to }) => {
      const opening = indexedDB.open("wicket-prompts");
      await new Promise((done) => opening.addEventListener("success", done));
      const transaction = opening.result.transaction("prompts", "readwrite");
      const reading = transaction.objectStore("prompts").openCursor();
      reading.onsuccess = () => reading.result?.update(["{", reading.result.value[0].replaceAll(from, to)]);
      await new Promise((done) => transaction.addEventListener("complete", done));
    },
    { from, to },
  );
}
