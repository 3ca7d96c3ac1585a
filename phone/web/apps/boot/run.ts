/** Runs the app in a nested frame, and passes its worker's and its shims' requests on to wicket. */

import type { Opening } from "../../src/apps/boot-messages";
import type { FromFrame, FromWorker, HttpHead, SocketHead, ToFrame } from "../../src/apps/messages";
import { BOOT_SCRIPT_PATH } from "../../src/apps/origins";
import type { FromPage, ToPage } from "../../src/apps/page-messages";
import { PortStream } from "../../src/apps/port-stream";
import { BRIDGE, type Bridged } from "../bridge";
import { isBuiltInBoot } from "../built-in-boot";
import { PROBLEM_HEADER, type WorkerNote } from "../worker-notes";
import { AppFrame } from "./app-frame";
import { Backoff } from "./backoff";
import { CookieView } from "./cookie-view";
import { Forms } from "./forms";
import { restoreStorage, watchStorage } from "./local-storage";
import { notify, showStrip } from "./notice";
import { Recovery } from "./recovery";
import { keepAwake, startWorker } from "./worker";

/** `port` carries the app's requests, and `pagePort` what `page-messages.ts` describes. */
export async function runApp(port: MessagePort, pagePort: MessagePort, opening: Opening): Promise<void> {
  const tell = (message: FromFrame, ports: readonly MessagePort[] = []): void => port.postMessage(message, [...ports]);
  const tellPage = (message: FromPage): void => pagePort.postMessage(message);
  const confined = isServedWithPolicy();
  try {
    // A wipe in another tab cannot reach this tab's session.
    sessionStorage.clear();
    restoreStorage(opening.storage);
    keepAwake(await startWorker());
  } catch {
    return tell({ kind: "no_worker" });
  }
  if (!(await confined)) return tell({ kind: "no_policy" });
  watchStorage((items) => tellPage({ kind: "storage", items }));

  const cookies = new CookieView();
  port.onmessage = ({ data }: MessageEvent<ToFrame>) => {
    cookies.update(data);
    tell({ kind: "cookies_taken" });
  };

  function openStream(head: HttpHead | SocketHead): PortStream {
    const { port1, port2 } = new MessageChannel();
    tell(head, [port2]);
    return new PortStream(port1, "client");
  }

  const frame = new AppFrame(opening.title, opening.route);
  const forms = new Forms();
  const backoff = new Backoff();
  const recovery = new Recovery(
    {
      answers: (target) => isAnswered(openStream({ kind: "http", method: "HEAD", target, headers: [], length: 0 })),
      announce: () => frame.element.contentDocument?.defaultView?.dispatchEvent(new Event("online")),
      isResult: () => frame.isResult,
      reload: () => frame.reload(),
    },
    backoff,
  );
  pagePort.onmessage = ({ data }: MessageEvent<ToPage>) => {
    if (data === "back") tellPage({ kind: "back", went: frame.goBack() });
    if (data === "reload") frame.reload();
    if (data === "online") backoff.wake();
  };

  let life: string | undefined;
  navigator.serviceWorker.onmessage = ({ data, ports }: MessageEvent<FromWorker | WorkerNote>) => {
    if ("note" in data) return takeNote(data, ports[0], forms, recovery);
    if (life !== undefined && life !== data.life) tell({ kind: "worker_restarted" });
    life = data.life;
    if (data.isServing && !frame.isRunning) tell({ kind: "running" });
    frame.isRunning ||= data.isServing;
    if (data.request?.method === "GET") recovery.onRequest(data.request.target);
    if (data.request) tell(data.request, ports);
  };

  (window as Bridged)[BRIDGE] = {
    frame: frame.element,
    notify,
    readCookies: (path) => cookies.read(path, Date.now()),
    writeCookie(path, cookie) {
      if (cookies.write(path, cookie, Date.now())) tell({ kind: "cookie", target: path, cookie });
    },
    openSocket: openStream,
    offerContact: (url) => tellPage({ kind: "contact", url }),
    onPage() {
      forms.forgetSubmissions();
      recovery.onPage();
    },
    onRoute(route) {
      frame.isResult = route === undefined;
      frame.route = route ?? frame.route;
      tellPage({ kind: "route", route: frame.route });
    },
    onEdit: () => recovery.onUnsavedWork(),
    onSubmit: (form, isPosting) => forms.onSubmit(form, isPosting),
    scheduleRetry: (retry) => void backoff.pause().then(retry),
  };

  // The policy has stopped a script from taking the app to another site, and some browsers leave the frame empty.
  addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
    if (effectiveDirective === "frame-src")
      notify("This app tried to open another site. Apps in wicket are not allowed to do that.");
  });
  frame.start(() => tell({ kind: "no_worker" }));
}

function takeNote(note: WorkerNote, reply: MessagePort | undefined, forms: Forms, recovery: Recovery): void {
  switch (note.note) {
    case "was_submitted":
      reply?.postMessage(forms.takeSubmission());
      break;
    case "hold_form":
      forms.hold(note.id, note.form);
      break;
    case "get_form":
      reply?.postMessage(forms.held(note.id));
      break;
    case "read_failed":
      recovery.onReadFailed(note.target);
      break;
    case "write_failed":
      recovery.onUnsavedWork();
      break;
    case "view_only":
      // Apps also post in the background, which needs no explaining.
      if (navigator.userActivation?.isActive ?? true) showStrip(VIEW_ONLY);
  }
}

/** Whether the answer is the app's own, whatever its status. */
async function isAnswered(stream: PortStream): Promise<boolean> {
  const head = await stream.receiveHead().catch(() => undefined);
  stream.close();
  return head !== undefined && !head.headers.some(([name]) => name.toLowerCase() === PROBLEM_HEADER);
}

/** An app can use this page's functions. On a static host that ignores `_headers`, nothing would confine those. */
export async function isServedWithPolicy(): Promise<boolean> {
  if (isBuiltInBoot()) return true;
  const response = await fetch(BOOT_SCRIPT_PATH).catch(() => undefined);
  return response?.headers.get("content-security-policy")?.includes("default-src 'none'") ?? false;
}

const VIEW_ONLY =
  "You can only look at this app. Signing in or sending a form counts as a change. " +
  "To make changes, ask the person who shared this app with you.";
