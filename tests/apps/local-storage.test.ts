/** wicket's copy of an app's `localStorage`. */

import { describe, expect, test } from "vitest";
import { MAX_STORAGE } from "../../phone/web/src/apps/page-messages";
import { BROWSERS } from "./driver/engines";
import type { Phone } from "./driver/phone";
import { openNotebook } from "./open-notebook";
import { choose, GUEST } from "./shared-apps";

/** The keys in each copy that wicket has. With `erase`, it then has none. */
function copies({ page }: Phone, erase = false) {
  return page.evaluate(async (erase) => {
    const settled = <T>(request: IDBRequest<T>) =>
      new Promise<T>((done) => request.addEventListener("success", () => done(request.result)));
    const database = await settled(indexedDB.open("wicket-app-storage"));
    const store = database.transaction("copies", "readwrite").objectStore("copies");
    const all: string[][][] = await settled(store.getAll());
    if (erase) await settled(store.clear());
    database.close();
    return all.map((items) => items.map(([key]) => key).sort());
  }, erase);
}

/** Closes the app, empties its origin as iOS does when it ends the web app, and opens the app again. */
async function restart(phone: Phone) {
  const origin = await phone.app.evaluate(() => location.origin);
  await choose(phone, "Close this app");
  await phone.page.sees("Your apps");
  await phone.page.evaluate(async (origin) => {
    const frame = Object.assign(document.createElement("iframe"), { src: `${origin}/wicket-boot.html`, hidden: true });
    await new Promise<void>((wiped) => {
      window.onmessage = ({ data }) =>
        data === "wiped" ? wiped() : frame.contentWindow?.postMessage({ kind: "wipe" }, origin);
      document.body.append(frame);
    });
    window.onmessage = null;
    frame.remove();
  }, origin);
  await phone.page.reload();
  await phone.page.press("notebook");
  await phone.app.sees("First page");
}

describe.each(BROWSERS)("%s", (engine) => {
  test("an app gets its items back after the browser has lost them, up to the limit", async () => {
    const { phone, app } = await openNotebook(engine);
    const items = () => app.evaluate(() => ({ ...localStorage }));
    await app.evaluate(() => {
      localStorage.setItem("theme", "dark");
      localStorage.setItem("old", "soon removed");
      localStorage.name = "Ann";
      localStorage.removeItem("old");
    });
    await expect.poll(() => copies(phone)).toEqual([["name", "theme"]]);
    await restart(phone);
    expect(await items()).toEqual({ name: "Ann", theme: "dark" });

    const fill = (size: number) => {
      localStorage.clear();
      localStorage.setItem("x", "x".repeat(size - 1));
    };
    await app.evaluate(fill, MAX_STORAGE);
    await expect.poll(() => copies(phone)).toEqual([["x"]]);
    await app.evaluate((size) => localStorage.setItem("x", "x".repeat(size)), MAX_STORAGE);
    await expect.poll(() => copies(phone)).toEqual([[]]);
    expect(await app.evaluate(() => localStorage.x.length)).toBe(MAX_STORAGE);
  });

  test("items that only the browser has are kept, and copied", async () => {
    const { phone, page, app } = await openNotebook(engine);
    await app.evaluate(() => localStorage.setItem("theme", "dark"));
    await expect.poll(() => copies(phone)).toEqual([["theme"]]);
    await choose(phone, "Close this app");
    await page.sees("Your apps");
    await copies(phone, true);
    await page.press("notebook");
    await app.sees("First page");
    expect(await app.evaluate(() => localStorage.theme)).toBe("dark");
    await expect.poll(() => copies(phone)).toEqual([["theme"]]);
  });

  test.for([
    ["unshared", ["app", "unshare", "notebook", GUEST], "has closed"],
    ["removed", ["app", "remove", "notebook"], "has closed"],
    ["revoked", ["people", "remove", GUEST], "This phone was removed"],
  ] as const)(
    "the copy and the route are wiped when %s, although the app is still writing",
    async ([, command, words]) => {
      const { host, phone, page, app } = await openNotebook(engine);
      await app.press("Second");
      await app.sees("Second page");
      await app.evaluate(() => void setInterval(() => localStorage.setItem("time", String(Date.now())), 20));
      const routes = () =>
        page.evaluate(() => Object.values(sessionStorage).filter((text) => text.includes("/second")));
      await expect.poll(() => copies(phone)).toEqual([["time"]]);
      expect(await routes()).toHaveLength(1);
      await host.run([...command]).all();
      await page.sees(words);
      await expect.poll(routes).toEqual([]);
      // Writes wait for this lock, so none is left once it has been had.
      await page.evaluate(() => navigator.locks.request("wicket-apps", () => {}));
      expect(await copies(phone)).toEqual([]);
    },
  );
});
