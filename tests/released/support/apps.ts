/** Mini apps with a large file, and the checks that each client gets them whole. */

import { createHash, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect } from "vitest";
import { button, inApp, sees } from "../../support/browser";
import { listen } from "../../support/ports";
import type { Host } from "../../support/world";
import type { NativePhone } from "./steps";

/** 4 MiB, which is many times a stream's window. It is text, so a host that compresses will compress it. */
const LARGE = randomBytes(3 << 20).toString("base64");

export async function deployFolder(host: Host, name: string) {
  const folder = host.world.folder(`apps/${name}`);
  writeFileSync(join(folder, "index.html"), startPage(name));
  writeFileSync(join(folder, "large.txt"), LARGE);
  await host.run(["app", "deploy", name, folder, "--yes"]).all();
}

/** Its server answers a POST with the hash of the body. */
export async function deployUpstream(host: Host, name: string) {
  const server = createServer(async (request, response) => {
    if (request.method === "POST") response.end(sha256(Buffer.concat(await request.toArray())));
    else if (request.url === "/large.txt") response.writeHead(200, { "content-type": "text/plain" }).end(LARGE);
    else response.writeHead(200, { "content-type": "text/html" }).end(startPage(name));
  });
  await host.run(["app", "deploy", name, "--upstream", `http://127.0.0.1:${await listen(server)}`, "--yes"]).all();
}

export async function expectNativeDownload(phone: NativePhone, app: string) {
  const download = phone("get", app, "/large.txt");
  expect(await download.exit, download.stderr).toBe(0);
  expect(sha256(download.stdout)).toBe(sha256(LARGE));
}

/** Starts at the tiles. */
export async function openApp(page: Page, name: string) {
  await page.locator(".tile", { hasText: name }).tap();
  await sees(inApp(page), `This is ${name}`);
}

export async function leaveApp(page: Page) {
  await page.evaluate(() => history.back());
  await page.locator(".frame iframe").waitFor({ state: "detached" });
}

/** In the open app. */
export async function expectWebDownload(page: Page) {
  const digest = await inApp(page).evaluate(async () => {
    const body = await (await fetch("/large.txt")).arrayBuffer();
    return [...new Uint8Array(await crypto.subtle.digest("SHA-256", body))];
  });
  expect(Buffer.from(digest).toString("hex")).toBe(sha256(LARGE));
}

/** In an open app from `deployUpstream`. */
export async function expectWebUpload(page: Page) {
  const body = LARGE.slice(0, 1 << 20);
  const post = (_: unknown, body: string) => fetch("/", { method: "POST", body }).then((reply) => reply.text());
  expect(await inApp(page).evaluate(post, body)).toBe(sha256(body));
}

export function openTiles(page: Page) {
  return button(page, "Apps").tap();
}

function startPage(name: string) {
  return `<!doctype html><p>This is ${name}</p><a href="large.txt">Download</a>`;
}

function sha256(content: string | Buffer) {
  return createHash("sha256").update(content).digest("hex");
}
