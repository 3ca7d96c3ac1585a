/** How soon a mini app's page is loaded and painted on the link, beside the same page through a plain tunnel. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import type { Phone } from "../../tests/apps/driver/phone";
import { figure, judge, sized } from "../../tests/support/report";
import { keptServerFiles } from "../../tests/support/web/server-files";
import { WICKET } from "../../tests/support/world";
import { FOLDER, generate, SERVER_PAGE, serve } from "./sample-app";
import { ROUNDS, Setting } from "./setting";
import { startTunnel } from "./tunnel";

/** How long a person looks at the list of apps before the tap. wicket connects and prepares origins meanwhile. */
const GLANCE_MS = sized(2000, 0);

const MEASURES = [
  { app: "folder", measure: "folder app, the first time", atMost: 1 },
  { app: "folder", measure: "folder app, again", atMost: 0.33 },
  { app: "server", measure: "server app's page, the first time", atMost: 1.2 },
  { app: "server", measure: "server app's page, again", atMost: 1.2 },
].slice(0, sized(4, 1));

/** Each pair shares a browser. In the second, wicket has no head start and the tunnel has one. */
const PAIRS = [
  { own: "wicket", glanceMs: GLANCE_MS, peer: "the tunnel", isConnected: false },
  { own: "wicket, tapped at once", glanceMs: 0, peer: "the tunnel, already connected", isConnected: true },
].slice(0, sized(2, 1));

test("opening apps on the link", { timeout: 1_800_000 }, async () => {
  const setting = await Setting.start(WICKET, ["folder.localhost", "server.localhost"]);
  const { world, host, link } = setting;
  const files = generate(FOLDER);
  const servers = { folder: await serve(files, false), server: await serve(generate(SERVER_PAGE), true) };
  const tunnel = await startTunnel(world, setting.tls, servers);
  for (const [path, bytes] of files) writeFileSync(join(world.folder("folder"), path), bytes);
  await host.run(["app", "deploy", "folder", world.folder("folder"), "--yes"]).all();
  await host.run(["app", "deploy", "server", "--upstream", `127.0.0.1:${servers.server}`, "--yes"]).all();

  const samples: { measure: string; side: string; ms: number; kB: number }[] = [];
  const take = async (measure: string, side: string, open: () => Promise<Opened>) => {
    const before = link.bytesDown;
    const { ms, failures } = await open();
    expect(failures).toBe(0);
    samples.push({ measure, side, ms, kB: (link.bytesDown - before) / 1000 });
  };
  for (let round = 0; round < ROUNDS; round++) {
    for (const { own, glanceMs, peer, isConnected } of PAIRS) {
      const phone = await setting.pairedPhone(tunnel);
      for (const { app, measure } of MEASURES) {
        await setting.putAway(phone);
        await phone.goto(setting.url);
        await phone.page.sees("Nothing is waiting");
        await setTimeout(sized(1000, 0));
        await take(measure, own, async () => {
          const opened = await phone.page.evaluate(tapTile, app, glanceMs);
          // wicket stores an app's files after the page is shown, and any bytes for that count too.
          if (app === "folder") await expect.poll(() => phone.page.evaluate(hasCopy)).toBe(true);
          else await expect.poll(() => phone.page.evaluate(keptServerFiles)).not.toEqual([]);
          return opened;
        });

        await setting.putAway(phone);
        const url = `https://${app}.localhost:${tunnel}/`;
        if (isConnected) await phone.goto(`${url}no-such-page`);
        await take(measure, peer, () => navigate(phone, url));
      }
      await phone.quit();
    }
  }

  for (const { measure, atMost } of MEASURES) {
    const of = (side: string, unit: "ms" | "kB") =>
      samples.filter((it) => it.measure === measure && it.side === side).map((it) => it[unit]);
    const sides = PAIRS.flatMap(({ own, peer }) => [own, peer]);
    const [own = 0, peer = 0] = sides.map((side) => figure(measure, side, "ms", of(side, "ms")));
    for (const side of sides.slice(0, 2)) figure("its bytes to the phone", side, "kB", of(side, "kB"));
    judge(measure, "the tunnel", own / peer, { atMost });
  }
});

interface Shown {
  shownAt: number;
  failures: number;
}

interface Opened {
  ms: number;
  failures: number;
}

/** Runs in wicket's page, on the inbox. The clock starts at the tap on the app's tile. */
async function tapTile(title: string, glanceMs: number): Promise<Opened> {
  const find = async (selector: string, text: string) => {
    for (;;) {
      const all = [...document.querySelectorAll<HTMLElement>(selector)];
      const found = all.find((it) => (it.ariaLabel ?? it.textContent)?.toLowerCase().includes(text));
      if (found) return found;
      await new Promise(requestAnimationFrame);
    }
  };
  (await find("button", "apps")).click();
  const tile = await find(".tile", title);
  await new Promise((resolve) => window.setTimeout(resolve, glanceMs));
  const shown = new Promise<Shown>((resolve) =>
    addEventListener("message", ({ data }) => data?.shownAt && resolve(data)),
  );
  const tappedAt = Date.now();
  tile.click();
  const { shownAt, failures } = await shown;
  return { ms: shownAt - tappedAt, failures };
}

/** Runs in wicket's page. */
async function hasCopy() {
  const result = <T>(request: IDBRequest<T>) =>
    new Promise<T>((resolve) => request.addEventListener("success", () => resolve(request.result)));
  const database = await result(indexedDB.open("wicket-copies"));
  const copies = await result(database.transaction("copies").objectStore("copies").getAll());
  database.close();
  return copies.some(({ files }) => files?.entries !== undefined);
}

/** The clock starts with the navigation. */
async function navigate(phone: Phone, url: string): Promise<Opened> {
  await phone.goto(url);
  return phone.page.evaluate(async () => {
    while (!("shown" in window)) await new Promise((resolve) => addEventListener("message", resolve, { once: true }));
    const { shownAt, failures } = window.shown as Shown;
    return { ms: shownAt - performance.timeOrigin, failures };
  });
}
