/** The worker's way to wicket. */

import type { FromWorker, HttpHead } from "../../src/apps/messages";
import { BOOT_PATH } from "../../src/apps/origins";
import { PortStream, StreamError } from "../../src/apps/port-stream";
import type { WorkerNote } from "../worker-notes";

declare const self: ServiceWorkerGlobalScope;

const life = crypto.randomUUID();
let listing: Promise<readonly WindowClient[]> | undefined;

export async function openPortStream(request: HttpHead): Promise<PortStream> {
  const boots = await bootPages();
  const boot = foremost(boots);
  if (!boot) throw new StreamError("gone");
  const { port1, port2 } = new MessageChannel();
  boot.postMessage({ life, isServing: true, request } satisfies FromWorker, [port2]);
  for (const other of boots) if (other !== boot) other.postMessage({ life, isServing: true } satisfies FromWorker);
  return new PortStream(port1, "client");
}

/** Tells the boot page that the person is most likely looking at. */
export async function tellBoot(note: WorkerNote): Promise<void> {
  foremost(await bootPages())?.postMessage(note);
}

/** Asks every boot page, and resolves to the first answer that is not empty or false. */
export async function askBoots<Answer>(note: WorkerNote): Promise<Answer | undefined> {
  const answers = (await bootPages()).map(
    (boot) =>
      new Promise<Answer>((resolve, reject) => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = ({ data }) => (data ? resolve(data) : reject());
        setTimeout(reject, ANSWER_TIMEOUT_MS);
        boot.postMessage(note, [port2]);
      }),
  );
  return Promise.any(answers).catch(() => undefined);
}

/** Lets a boot page see whether the worker was stopped since it last asked. */
export function answerBoot({ source }: ExtendableMessageEvent): void {
  source?.postMessage({ life, isServing: false } satisfies FromWorker);
}

/** Some static hosts redirect to a page's name without its extension. */
export function isBootPath(path: string): boolean {
  return path === BOOT_PATH || `${path}.html` === BOOT_PATH;
}

/** A page asks for its files all at once, and they share one trip to the browser's process. */
async function bootPages(): Promise<WindowClient[]> {
  listing ??= self.clients.matchAll({ type: "window", includeUncontrolled: true }).finally(() => {
    listing = undefined;
  });
  const pages = await listing;
  return pages.filter((page) => page.frameType === "nested" && isBootPath(new URL(page.url).pathname));
}

/** Several tabs may show this origin's app. Any of them can serve, but a hidden one may be frozen. */
function foremost(boots: WindowClient[]): WindowClient | undefined {
  return boots.find((page) => page.focused) ?? boots.find((page) => page.visibilityState === "visible") ?? boots[0];
}

/** A frozen tab never answers. */
const ANSWER_TIMEOUT_MS = 5000;
