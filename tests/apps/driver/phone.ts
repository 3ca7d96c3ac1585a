import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { World } from "../../support/world";
import { type Engine, launch } from "./engines";
import { Frame } from "./frame";
import type { Session } from "./webdriver";

/** A browser of its own, with empty storage. */
export class Phone {
  /** The top document. */
  readonly page: Frame;
  readonly boot: Frame;
  readonly app: Frame;

  private constructor(
    private readonly session: Session,
    private readonly engine: Engine,
  ) {
    this.page = new Frame(session, 0);
    this.boot = new Frame(session, 1);
    this.app = new Frame(session, 2);
  }

  static async start(world: World, engine: Engine, size = { width: 500, height: 900 }, flags: string[] = []) {
    const phone = new Phone(await launch(world, engine, flags), engine);
    await phone.session.post("window/rect", size);
    // Registered after the world's own hook, so it runs while the browser is still there.
    onTestFinished(({ task }) => phone.screenshot(task.name));
    return phone;
  }

  goto(url: string) {
    return this.page.leave(() => this.session.post("url", { url }));
  }

  /** Presses the browser's own button. */
  async traverse(button: "back" | "forward") {
    await this.session.post(button);
  }

  url(): Promise<string> {
    return this.session.get("url");
  }

  async windows(): Promise<number> {
    return (await this.session.get("window/handles")).length;
  }

  /** The first tab stays open behind it. */
  async inNewTab(steps: () => Promise<void>) {
    const first = await this.session.get("window");
    await this.session.post("window", { handle: (await this.session.post("window/new", { type: "tab" })).handle });
    await steps();
    await this.session.post("window", { handle: first });
  }

  /** Chromium only. */
  async stopWorkers() {
    for (const command of ["ServiceWorker.enable", "ServiceWorker.stopAllWorkers"]) await this.devtools(command);
  }

  /** Chromium only. */
  devtools(cmd: string, params: object = {}) {
    return this.session.post("goog/cdp/execute", { cmd, params });
  }

  /** Ends the browser before the test does. */
  quit() {
    return this.session.end();
  }

  /** Saves the screen, if WICKET_SCREENSHOTS names a folder. */
  async screenshot(name: string) {
    const folder = process.env.WICKET_SCREENSHOTS;
    if (!folder) return;
    await this.session.post("frame", { id: null });
    mkdirSync(folder, { recursive: true });
    const file = `app-${this.engine}-${name.replace(/\W+/g, "-")}.png`;
    writeFileSync(join(folder, file), await this.session.get("screenshot"), "base64");
  }
}
