/** A push service on loopback, and what joins a browser to it. */

import assert from "node:assert";
import { createECDH, createPublicKey, randomBytes, randomUUID, verify } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { createServer } from "node:https";
import { createRequire } from "node:module";
import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { listen } from "./ports";
import { certificate } from "./servers";
import type { World } from "./world";

const ece = createRequire(import.meta.url)("http_ece");

interface Subscriber {
  page: Page;
  /** The VAPID key that it was made with. */
  key: Buffer;
  ecdh: ReturnType<typeof createECDH>;
  auth: Buffer;
  isGone?: boolean;
}

export class PushService {
  /** Every valid request, whatever it was answered with. */
  readonly received: { page: Page; at: number; size: number; token: string; title: string; body: string }[] = [];
  /** The answers to the next requests. After those it accepts, and delivers. */
  readonly answers: { status: number; headers?: Record<string, string> }[] = [];
  readonly subscribers = new Map<string, Subscriber>();
  url = "";

  /** Start it before the hosts, which then trust its certificate. */
  static async start(world: World) {
    const [service, { trust, ...keys }, faults] = [new PushService(), await certificate(world), [] as unknown[]];
    world.env.SSL_CERT_FILE = trust;
    const server = createServer(keys, async (request, response) => {
      try {
        const body = Buffer.concat(await request.toArray());
        const { status, headers } = await service.#take(request.url ?? "", request.headers, body);
        response.writeHead(status, headers).end();
      } catch (fault) {
        faults.push(fault);
        response.writeHead(400).end();
      }
    });
    service.url = `https://localhost:${await listen(server)}`;
    onTestFinished(() => void expect(faults).toEqual([]));
    return service;
  }

  /** Chromium can subscribe only at Google, so this stands in for that one call. The worker is the real one. */
  async serve(page: Page) {
    await page.context().grantPermissions(["notifications"]);
    await page.exposeFunction("pushService", (action: "get" | "subscribe" | "end", key: number[]) => {
      const own = () => [...this.subscribers].findLast(([, it]) => it.page === page);
      if (action === "end") this.subscribers.delete(own()?.[0] ?? "");
      if (action === "subscribe" && !own()) {
        const ecdh = createECDH("prime256v1");
        ecdh.generateKeys();
        this.subscribers.set(`/${randomUUID()}`, { page, key: Buffer.from(key), ecdh, auth: randomBytes(16) });
      }
      const [path, it] = own() ?? [];
      const keys = it && { p256dh: it.ecdh.getPublicKey("base64url"), auth: it.auth.toString("base64url") };
      return it && { json: { endpoint: this.url + path, keys }, key: [...it.key] };
    });
    await page.addInitScript(() => {
      const call = async (action: string, given?: unknown) => {
        const made = await Reflect.get(window, "pushService")(action, given && [...(given as Uint8Array)]);
        const options = { applicationServerKey: new Uint8Array(made?.key).buffer };
        return made ? { options, toJSON: () => made.json, unsubscribe: () => call("end") } : null;
      };
      Object.assign(globalThis.PushManager?.prototype ?? {}, {
        getSubscription: () => call("get"),
        subscribe: (options: PushSubscriptionOptionsInit) => call("subscribe", options.applicationServerKey),
      });
    });
  }

  titles(page?: Page) {
    return this.received.filter((push) => !page || push.page === page).map(({ title }) => title);
  }

  async #take(path: string, headers: IncomingHttpHeaders, body: Buffer) {
    const subscriber = this.subscribers.get(path);
    if (!subscriber || subscriber.isGone) return { status: 410 };
    const token = this.#checkToken(headers.authorization ?? "", subscriber.key);
    assert.equal(headers["content-encoding"], "aes128gcm");
    assert.equal(headers.urgency, "high");
    assert.match(String(headers.topic), /^[\w-]{32}$/);
    assert(Number(headers.ttl) > 0 && body.length <= 2744);
    const plain = ece.decrypt(body, { version: "aes128gcm", privateKey: subscriber.ecdh, authSecret: subscriber.auth });
    const { web_push, mutable, notification } = JSON.parse(plain);
    // Without these, Safari would count it as silent if the worker failed.
    assert(web_push === 8030 && mutable && notification.mutable && notification.title && notification.navigate);
    this.received.push({ page: subscriber.page, at: performance.now(), size: body.length, token, ...notification });
    const answer = this.answers.shift();
    if (!answer) await deliver(subscriber.page, String(plain));
    return answer ?? { status: 201 };
  }

  #checkToken(authorization: string, key: Buffer) {
    const [, head = "", claims = "", signature = "", k] =
      /^vapid t=(.+)\.(.+)\.(.+), k=(.+)$/.exec(authorization) ?? [];
    assert.equal(k, key.toString("base64url"));
    const [x, y] = [key.subarray(1, 33), key.subarray(33)].map((half) => half.toString("base64url"));
    const point = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
    const [signed, proof] = [Buffer.from(`${head}.${claims}`), Buffer.from(signature, "base64url")];
    assert(verify("sha256", signed, { key: point, dsaEncoding: "ieee-p1363" }, proof));
    const [{ alg }, { aud, exp, sub }] = [head, claims].map((it) =>
      JSON.parse(Buffer.from(it, "base64url").toString()),
    );
    const hoursLeft = (exp - Date.now() / 1000) / 3600;
    assert(alg === "ES256" && aud === this.url && hoursLeft > 0 && hoursLeft <= 24);
    assert(/^(mailto:|https:)[^ <>]+$/.test(sub) && !sub.includes("localhost"), sub);
    return authorization;
  }
}

/** Hands a push to the page's worker, as the browser would. */
export async function deliver(page: Page, data: string) {
  const session = await page.context().newCDPSession(page);
  const registered = new Promise<{ registrationId: string; scopeURL: string }>((found) =>
    session.on("ServiceWorker.workerRegistrationUpdated", ({ registrations }) => {
      // An open mini app has a worker too.
      const own = registrations.find(({ scopeURL }) => new URL(scopeURL).origin === new URL(page.url()).origin);
      if (own) found(own);
    }),
  );
  await session.send("ServiceWorker.enable");
  const { registrationId, scopeURL } = await registered;
  await session.send("ServiceWorker.deliverPushMessage", { origin: new URL(scopeURL).origin, registrationId, data });
}

/** The notifications that the browser has on show. */
export function shown(page: Page) {
  return page.evaluate(async () => {
    const registration = await navigator.serviceWorker.ready;
    const all = await navigator.locks.request("notifications", () => registration.getNotifications());
    return all.map(({ title, body }) => [title, body].filter(Boolean).join(": ")).sort();
  });
}
