import { describe, expect, test } from "vitest";
import { World } from "../support/world";
import { BROWSERS } from "./driver/engines";
import { Fixture, LETTERS } from "./fixture/server";
import { cookiesSent, fetched, openEvents, READY, setByScript } from "./fixture/steps";
import { SharedApps, switchTo } from "./shared-apps";
import { siblingSite } from "./site";

describe.each(BROWSERS)("%s", (engine) => {
  async function start(shared?: SharedApps) {
    shared ??= await SharedApps.start(engine);
    const fixture = await Fixture.start();
    const phone = await shared.open("notes", fixture.url);
    await phone.app.sees(READY);
    return { shared, fixture, phone, app: phone.app };
  }

  test("a page's own policy, encoding and compression are kept, and cannot forbid the frame", async () => {
    const { app } = await start();
    await setByScript(app, "mine=1");
    await app.go("/strict");
    await app.sees("Grüße, mine=1");
    expect(await app.evaluate(() => [document.compatMode, document.title, document.scripts.length])).toEqual([
      "CSS1Compat",
      "Strict",
      2,
    ]);
    await app.press("Hidden link");
    await app.sees("Thanks by GET");
    await app.go("/strict");
    await app.press("Sign");
    await app.sees("signed=Ann");
  });

  test("what a page cancels ends at the upstream", async () => {
    const { fixture, app } = await start();
    await app.evaluate(async () => {
      const [events, during, before] = [new EventSource("/events"), new AbortController(), new AbortController()];
      const request = new XMLHttpRequest();
      request.open("GET", "/events");
      request.send();
      const responses = [await fetch("/events", { signal: during.signal }), await fetch("/events")];
      fetch("/silence", { signal: before.signal }).catch(() => {});
      const cancels = [
        () => events.close(),
        () => request.abort(),
        () => during.abort(),
        () => before.abort(),
        () => responses[1]?.body?.cancel(),
      ];
      Object.assign(window, { cancels });
    });
    for (let open = 5; open > 0; open--) {
      await expect.poll(() => fixture.listeners.size).toBe(open);
      await app.evaluate(() => void Reflect.get(window, "cancels").shift()());
    }
    // Firefox does not tell a worker that a body was cancelled, so that one ends with its page.
    if (engine === "firefox") await app.reload();
    await expect.poll(() => fixture.listeners.size).toBe(0);
  });

  test("an app says when its host is away, and carries on when it is back", async () => {
    const { shared, fixture, app } = await start();
    const heard = await openEvents(app);
    await expect.poll(heard).toEqual(["hello"]);
    await shared.host.daemon?.stop();
    await expect(fetched(app, "/letters", { method: "POST" })).rejects.toThrow("TypeError");
    await app.evaluate(() => void document.body.append(Object.assign(document.createElement("iframe"), { src: "/" })));
    const inner = () => app.evaluate(() => frames[0]?.document.body.textContent);
    await expect.poll(inner).toMatch("The computer cannot be reached");
    await shared.host.up();
    await expect.poll(heard).toEqual(["hello", "hello"]);
    await expect.poll(inner).toMatch(READY);
    expect(fixture.listeners.size).toBe(1);
  });

  // Only Chromium's driver can stop a worker.
  test.runIf(engine === "chromium")("an app outlives its worker", async () => {
    const { fixture, phone, app } = await start();
    await setByScript(app, "mine=1");
    await app.evaluate(async () => void Reflect.set(window, "kept", await fetch("/events")));
    await phone.stopWorkers();
    expect(await cookiesSent(app)).toEqual(["mine=1"]);
    await expect.poll(() => fixture.listeners.size).toBe(0);
  });

  test("an app that answers its worker itself gains no outside host on a closed origin", async () => {
    const [{ shared, fixture, phone, app }, outside] = [await start(), await Fixture.start()];
    async function forge(path: string) {
      await phone.boot.evaluate((url) => {
        navigator.serviceWorker.onmessage = ({ ports: [port] }) => {
          const html = `<body><script>fetch("${url}", { mode: "no-cors" }).finally(() => document.body.append("Tried"))</script>`;
          const head = { status: 200, headers: [["content-type", "text/html"]], network: [new URL(url).origin] };
          port?.postMessage({ kind: "head", head });
          port?.addEventListener(
            "message",
            () => {
              port.postMessage({ kind: "piece", buffer: new TextEncoder().encode(html).buffer });
              port.postMessage({ kind: "end", buffer: new ArrayBuffer(0) });
            },
            { once: true },
          );
          port?.start();
        };
      }, outside.url + path);
      await app.go("/forged");
      await app.sees("Tried");
    }
    await forge("/closed");

    // The control: an online origin has to believe what it is told.
    await shared.deploy("online", fixture.url, ["http://127.0.0.1:1"]);
    await shared.share("online");
    await switchTo(phone, "online");
    await app.sees(READY);
    await forge("/online");
    expect(outside.requests).toEqual(["GET /online"]);
  });

  test("beside its pool, wicket lets neither a tab nor a neighbour drive the open app", async () => {
    const world = new World();
    const { webUrl, neighbour } = await siblingSite(world);
    const { fixture, phone, app } = await start(await SharedApps.start(engine, world, webUrl));
    const origin = await app.evaluate(() => location.origin);
    await phone.inNewTab(async () => {
      await phone.goto(`${origin}/driven/top`);
      await phone.page.sees("Open this app from wicket");
      // The static host's page says the same. WebKit shows that one, as it keeps a frame's worker from a tab.
      expect(await phone.page.evaluate(() => !!navigator.serviceWorker.controller)).toBe(engine !== "webkit");
      await phone.goto(neighbour);
      await phone.page.evaluate(async (origin) => {
        for (const referrerPolicy of ["unsafe-url", "no-referrer"]) {
          const frame = Object.assign(document.createElement("iframe"), {
            referrerPolicy,
            src: `${origin}/driven/frame`,
          });
          await new Promise((loaded) => {
            document.body.appendChild(frame).onload = loaded;
            // WebKit and Firefox may tell nothing of a frame that they refuse.
            setTimeout(loaded, 2000);
          });
        }
        const form = Object.assign(document.createElement("form"), { method: "post", action: `${origin}/driven/form` });
        document.body
          .appendChild(form)
          .append(Object.assign(document.createElement("button"), { textContent: "Post" }));
      }, origin);
      await phone.page.press("Post");
      await phone.page.sees("Open this app from wicket");
    });
    expect(await fetched(app, "/letters")).toMatchObject({ text: LETTERS });
    expect(fixture.requests.filter((line) => line.includes("driven"))).toEqual([]);
  });

  test("no app runs on a static host that leaves out the pool's headers", async () => {
    const [world, fixture] = [new World(), await Fixture.start()];
    const { webUrl } = await siblingSite(world, { obeysHeaders: false });
    const phone = await (await SharedApps.start(engine, world, webUrl)).open("notes", fixture.url);
    await phone.page.sees("This app didn’t open");
    expect(fixture.requests).toEqual([]);
  });

  test("links, downloads and an app's own worker tell the pool's server nothing", async () => {
    const world = new World();
    const { webUrl, asked } = await siblingSite(world);
    const { fixture, phone, app } = await start(await SharedApps.start(engine, world, webUrl));
    const follow = (link: object) =>
      app.evaluate((link) => void setTimeout(() => Object.assign(document.createElement("a"), link).click()), link);
    await expect(app.evaluate(() => navigator.serviceWorker.register("/own-worker.js"))).rejects.toThrow(
      "SecurityError",
    );
    await follow({ href: "/blank", target: "_blank" });
    await app.sees("Route /blank");
    await app.evaluate(() => void setTimeout(() => open("/opened")));
    await app.sees("Route /opened");
    await follow({ href: `${fixture.url}/outside` });
    await phone.boot.sees(`${fixture.url}/outside`);
    await phone.boot.press("OK");
    await follow({ href: "/letters?saved", download: "letters.txt" });
    await expect.poll(() => fixture.requests).toContain("GET /letters?saved");
    await app.sees("Route /opened");
    expect([...asked].filter((path) => !path.startsWith("/wicket-"))).toEqual([]);
  });
});
