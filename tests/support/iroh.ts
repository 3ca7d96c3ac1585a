import type { Page } from "playwright-core";
import { expect } from "vitest";
import { serveExportedApp } from "./servers";
import { World } from "./world";

/** A host with only iroh, and the web app on a plain static server. No wicket relay runs. */
export async function serverless() {
  const world = new World();
  const webUrl = await serveExportedApp(world);
  return { world, webUrl, host: await world.host({ carriers: ["iroh"], webUrl }) };
}

/** Every address that the page asks for from now on, WebSockets included. */
export function watchRequests(page: Page) {
  const urls: string[] = [];
  page.on("request", (request) => urls.push(request.url()));
  page.on("websocket", (socket) => urls.push(socket.url()));
  return urls;
}

/** Waits until the Computers screen names this carrier, and goes back to the inbox. */
export async function connectsVia(page: Page, carrier: "wicket relay" | "iroh") {
  await page.getByRole("button", { name: "Show computers" }).tap();
  await expect.poll(() => page.locator("dt:text-is('Via') + dd").allInnerTexts()).toEqual([carrier]);
  await page.getByRole("button", { name: "Back" }).tap();
}
