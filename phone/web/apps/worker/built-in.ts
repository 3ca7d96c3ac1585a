/**
 * The origin's own files, which let an app open with no network. They are part of the worker's script, because an app
 * can write to its origin's caches: a boot page from there could lack the policy, or only pretend to wipe.
 */

import { BOOT_SCRIPT_PATH, FROM_WORKER, SHIM_PATH } from "../../src/apps/origins";
import { BUILT_IN_BOOT_PATH } from "../built-in-boot";

/** The build fills it in. `headers` is the text of `_headers`. */
declare const __BUILT_IN__: Record<"page" | "boot" | "shim" | "headers", string>;

/** For a GET of one of the origin's own files. None leaves the request to the browser. */
export function builtInFile(request: Request, path: string): Response | Promise<Response> | undefined {
  if (request.mode === "navigate") return request.url.endsWith(FROM_WORKER) ? ownBootPage() : bootPage(request);
  if (path === BUILT_IN_BOOT_PATH) return respond(FILES.boot, "text/javascript");
  return path === SHIM_PATH && request.destination === "script" ? respond(FILES.shim, "text/javascript") : undefined;
}

/** The server's page comes first, since it may be of a newer version. */
async function bootPage(request: Request): Promise<Response> {
  const timeout = new Promise<undefined>((resolve) => setTimeout(resolve, SERVER_WAIT_MS));
  const served = await Promise.race([fetch(request).catch(() => undefined), timeout]);
  return served?.ok || served?.type === "opaqueredirect" ? served : ownBootPage();
}

function ownBootPage(): Response {
  return respond(FILES.page.replace(BOOT_SCRIPT_PATH, BUILT_IN_BOOT_PATH), "text/html");
}

/** With the headers that the server gives every file, which are the first block of `_headers`. */
function respond(text: string, type: string): Response {
  const headers = new Headers({ "content-type": `${type}; charset=utf-8` });
  const [forAll = ""] = FILES.headers.split("\n\n");
  for (const [, name = "", value = ""] of forAll.matchAll(/^ +(\S+): (.*)$/gm)) headers.set(name, value);
  return new Response(text, { headers });
}

const FILES = __BUILT_IN__;
/** In a shop, a phone's network is more often very slow than plainly off. */
const SERVER_WAIT_MS = 1500;
