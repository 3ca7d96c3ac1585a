/** One cache for each version, which holds only files that were checked to be that version's. */

import { type BuiltFile, PAGE, PARTS, type Part, type Version } from "../src/shell/contract";
import { isOfVersion, sha256 } from "./verify";

declare const self: ServiceWorkerGlobalScope;
/** The build puts it before this script. Any change to it changes the worker's bytes, which is what browsers notice. */
declare const VERSION: Version;

export function fileAt(address: string): BuiltFile | undefined {
  const { origin, pathname } = new URL(address);
  const path = origin + pathname;
  return VERSION.files.find((file) => urlOf(file) === (path === SCOPE ? SCOPE + PAGE : path));
}

/** Fails unless the server has all of this version, so that the one before stays in use. */
export async function install(): Promise<void> {
  const used = [];
  // A part that this phone has used may be needed again at a time when the server is gone.
  for (const file of VERSION.files.filter(isPart)) if (await caches.match(urlOf(file))) used.push(file);
  await store([...CORE, ...used]);
}

/** Removes the other versions' files. */
export async function sweep(): Promise<void> {
  const own = await cacheName;
  const others = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== own);
  await Promise.all(others.map((name) => caches.delete(name)));
}

/** If the browser has dropped any file, the page and all that it loads come from the server. */
export async function respondWithPage(event: FetchEvent): Promise<Response> {
  const kept = await Promise.all(CORE.map(cached));
  const page = kept[CORE.findIndex((file) => file.name === PAGE)];
  if (page && kept.every(Boolean)) return page;
  await caches.delete(await cacheName).catch(console.error);
  event.waitUntil(store(CORE).catch(console.error));
  return fetch(event.request);
}

/** A part from the server is checked by the page that asked, which then says to keep it. */
export async function respond(file: BuiltFile, request: Request): Promise<Response> {
  return (await cached(file)) ?? fetch(request);
}

export async function keep(part: Part): Promise<void> {
  const file = VERSION.files.find(({ name }) => name === part);
  if (file && !(await cached(file))) await store([file]);
}

async function cached(file: BuiltFile): Promise<Response | undefined> {
  return caches.match(urlOf(file), { cacheName: await cacheName }).catch(() => undefined);
}

/** Nothing is stored before all have been checked. */
async function store(files: BuiltFile[]): Promise<void> {
  const checked = await Promise.all(files.map(async (file) => [urlOf(file), await download(file)] as const));
  const cache = await caches.open(await cacheName);
  await Promise.all(checked.map(([url, response]) => cache.put(url, response)));
}

async function download(file: BuiltFile): Promise<Response> {
  const response = await fetch(urlOf(file), { cache: "no-cache", signal: AbortSignal.timeout(LONGEST_DOWNLOAD_MS) });
  const bytes = new Uint8Array(await response.arrayBuffer());
  if (!response.ok || !(await isOfVersion(bytes, file, VERSION.stamp))) {
    throw new Error(`The server's ${file.name} is not of this version.`);
  }
  // The headers hold the page's policy. The response is made anew, since a navigation refuses a redirected one.
  const headers = new Headers(response.headers);
  for (const name of ["content-encoding", "content-length", "vary"]) headers.delete(name);
  return new Response(bytes, { headers });
}

function urlOf({ name }: BuiltFile): string {
  return SCOPE + name;
}

function isPart({ name }: BuiltFile): boolean {
  return PARTS.some((part) => part === name);
}

const SCOPE = self.registration.scope;
const CORE = VERSION.files.filter((file) => !isPart(file));
/** Copies of the app in two folders of one origin share its caches. */
const PREFIX = `wicket ${SCOPE} `;
const cacheName = sha256(new Blob([JSON.stringify(VERSION)])).then((digest) => PREFIX + digest);
/** Enough for iroh at 150 kbit/s. */
const LONGEST_DOWNLOAD_MS = 120_000;
