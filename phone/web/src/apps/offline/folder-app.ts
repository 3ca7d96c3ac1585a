/** Decides, for each request of an open folder app, whether the phone's copy answers it or the host. */

import { type ListedApp, MAX_STREAMS, type ScriptCookie } from "../../generated/protocol";
import type { LocalServer } from "../gateway";
import type { HttpHead } from "../messages";
import type { PortStream } from "../port-stream";
import { Semaphore } from "../semaphore";
import { Reply } from "./reply";
import { EVENTS_TYPE, JSON_TYPE, serveEvents, serveValue, serveWrite } from "./serve-data";
import { serveFile } from "./serve-files";
import type { Session } from "./session";
import { takeChange } from "./take-change";

export class FolderApp implements LocalServer {
  readonly #changes = new Semaphore(1);
  /** Each holds up to the whole store in memory. */
  readonly #reads = new Semaphore(MAX_STREAMS);

  /** `takesOldFiles` is set if the host was away at the opening. An earlier version's files are then better than none. */
  constructor(
    private readonly session: Session,
    private readonly app: ListedApp,
    private readonly takesOldFiles: boolean,
  ) {}

  get cookies(): ScriptCookie[] {
    return this.session.handle.current?.data?.cookies ?? [];
  }

  keepCookies(cookies: ScriptCookie[]): void {
    if (JSON.stringify(cookies) === JSON.stringify(this.cookies)) return;
    const keeping = this.session.handle.edit((copy) =>
      copy.data ? { ...copy, data: { ...copy.data, cookies } } : copy,
    );
    keeping.catch(() => {});
  }

  outlivesFrame({ method, target }: HttpHead): boolean {
    return method === "POST" && DATA_PATH.exec(target)?.[1] !== undefined;
  }

  answer(request: HttpHead, portStream: PortStream, passOn: Reply["passOn"]): Promise<void> {
    const reply = new Reply(request, portStream, this.app.network, passOn);
    const data = DATA_PATH.exec(request.target);
    if (data) return this.#answerData(reply, data[1]);
    if (!reply.isRead) return passOn();
    if (reply.path === "/.wicket/me") return this.#answerMe(reply);
    return reply.path.startsWith("/.wicket/") ? passOn() : this.#answerFile(reply);
  }

  #answerData(reply: Reply, key?: string): Promise<void> {
    const { session } = this;
    const { method } = reply.request;
    if (method === "GET" && reply.header("accept").includes(EVENTS_TYPE)) {
      return this.#reads.run(reply.signal, () => serveEvents(reply, session.handle, key));
    }
    if (reply.isRead) return this.#reads.run(reply.signal, () => serveValue(reply, session, key));
    if (key === undefined) return reply.passOn();
    if (method === "POST") return takeChange(reply, session, key, this.app.access, this.#changes);
    return serveWrite(reply, session, key);
  }

  #answerMe(reply: Reply): Promise<void> {
    const person = this.session.handle.current?.data?.person;
    if (person === undefined) return reply.passOn();
    return reply.whole(200, JSON_TYPE, JSON.stringify({ person, access: this.app.access }));
  }

  #answerFile(reply: Reply): Promise<void> {
    const { handle, seen, state } = this.session;
    const files = handle.current?.files;
    const isUsable = files?.version === this.app.version || this.takesOldFiles;
    const isConditional = reply.request.headers.some(([name]) => /^if-/i.test(name));
    const { method, target } = reply.request;
    const isCopyDue = files?.version !== this.app.version;
    if (!files?.entries || !isUsable)
      return isCopyDue && method === "GET" ? seen.record(target, reply.passOn) : reply.passOn();
    if (isConditional && state === "current") return reply.passOn();
    return serveFile(reply, handle, files.version, files.entries);
  }
}

/** All data, or one key. The host refuses any other key. */
const DATA_PATH = /^\/\.wicket\/data(?:\/([\w.-]{1,64}))?(?:\?|$)/;
