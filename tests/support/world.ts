import { existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { type Options, Running } from "./process";

export const ROOT = resolve(import.meta.dirname, "../..");
export const SHOPPING_LIST = join(ROOT, "examples/shopping-list");
const BUILT = process.env.WICKET_BUILT ?? resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "debug");
export const WICKET = process.env.WICKET_BIN ?? join(BUILT, "wicket");

export type Carrier = "relay" | "iroh";

/** A scratch folder and the processes that one test starts in it. All of it goes when the test ends. */
export class World {
  readonly dir = realpathSync(mkdtempSync(join(tmpdir(), "wk-")));
  readonly project = this.folder("project");
  readonly env: { HOME: string } & Record<string, string> = {
    HOME: this.folder("user"),
    PATH: "/usr/bin:/bin",
    TMPDIR: this.dir,
    // A daemon would otherwise count the owner as away when the screen of the computer that runs the tests locks.
    DBUS_SYSTEM_BUS_ADDRESS: "unix:path=/nonexistent",
  };
  relayUrl = "";
  relay?: Running;
  irohUrl = "";
  irohRelay?: Running;
  readonly #started: Running[] = [];

  constructor() {
    onTestFinished(async () => {
      for (const running of this.#started) running.killAll();
      await Promise.all(this.#started.map((running) => running.exit));
      // An agent's last hook may still write there, and rmSync's own retries do not list a folder again.
      await vi.waitFor(() => rmSync(this.dir, { recursive: true, force: true }), { timeout: 20_000 });
    });
  }

  folder(name: string) {
    mkdirSync(join(this.dir, name), { recursive: true });
    return join(this.dir, name);
  }

  spawn(program: string, args: string[], options: Partial<Options> = {}) {
    const running = new Running(program, args, { cwd: this.project, ...options, env: { ...this.env, ...options.env } });
    this.#started.push(running);
    return running;
  }

  /** Runs wicket with a home of this name. */
  wicket(home: string, args: string[], options?: Partial<Options>) {
    return this.spawn(WICKET, ["--json", "--home", join(this.dir, home), ...args], options);
  }

  /** The environment of a process whose wall clock is this many days ahead. */
  clockAhead(days: number) {
    const folders = [...readdirSync("/usr/lib").map((name) => join("/usr/lib", name)), "/usr/lib64"];
    const paths = folders.flatMap((folder) => ["faketime", ""].map((sub) => join(folder, sub, "libfaketimeMT.so.1")));
    const library = paths.find(existsSync);
    if (!library) throw new Error("libfaketime is not installed");
    return { LD_PRELOAD: library, FAKETIME: `+${days}d`, FAKETIME_DONT_FAKE_MONOTONIC: "1" };
  }

  /** After a first start, it listens on the same port again. */
  async startRelay(...flags: string[]) {
    const listen = this.relayUrl ? new URL(this.relayUrl).host : "127.0.0.1:0";
    this.relay = this.wicket("none", [
      "relay",
      "serve",
      "--listen",
      listen,
      "--data",
      join(this.dir, "relay"),
      ...flags,
    ]);
    this.relayUrl = (await this.relay.next()).url;
  }

  /** After a first start, it listens on the same port again. */
  async startIrohRelay() {
    this.irohRelay = this.spawn(join(BUILT, "examples/iroh-relay"), this.irohUrl ? [new URL(this.irohUrl).host] : []);
    this.irohUrl = (await this.irohRelay.next()).url;
  }

  /** The flags that give a host these carriers. Their relays are started if need be. */
  async routeFlags(carriers: Carrier[], relay = "") {
    const flags: string[] = [];
    if (carriers.includes("relay")) {
      if (!this.relay) await this.startRelay();
      const [{ invite }] = await this.wicket("none", ["relay", "invite", "--data", join(this.dir, "relay")]).all();
      flags.push("--relay", relay || this.relayUrl, "--invite", invite);
    }
    if (carriers.includes("iroh")) {
      if (!this.irohRelay) await this.startIrohRelay();
      flags.push("--iroh", "--iroh-relay", this.irohUrl);
    }
    return flags;
  }

  /** Sets a host up and starts its daemon. */
  async host({ name = "laptop", relay = "", webUrl = "", carriers = ["relay"] as Carrier[] } = {}) {
    const host = new Host(this, name);
    const web = webUrl ? ["--web-url", webUrl] : [];
    await host.run(["init", ...(await this.routeFlags(carriers, relay)), "--name", name, ...web]).all();
    await host.up();
    return host;
  }
}

export class Host {
  daemon?: Running;

  constructor(
    readonly world: World,
    readonly name: string,
  ) {}

  run(args: string[], options?: Partial<Options>) {
    return this.world.wicket(this.name, args, options);
  }

  async up(env?: Record<string, string>) {
    this.daemon = this.run(["up"], { env });
    await expect.poll(() => this.status()).toMatchObject({ connected: true });
  }

  async status() {
    return (await this.run(["status"]).all())[0];
  }

  /** Links another host to this desk, offering these fleets of its own, which are made first. */
  async link(other: Host, ...fleets: string[]) {
    for (const fleet of fleets) await other.run(["fleet", "add", fleet]).all();
    const desk = this.run(["link"]);
    await other.run(["link", "join", (await desk.next()).link, ...fleets.flatMap((fleet) => ["--fleet", fleet])]).all();
    await desk.all();
  }

  async offer(...fleets: string[]) {
    const desk = this.run(["pair", ...fleets.flatMap((fleet) => ["--fleet", fleet])]);
    const { code, link } = await desk.next();
    return { desk, code: code as string, link: link as string };
  }

  async offerGuest(person: string) {
    const desk = this.run(["pair", "--guest", person]);
    const { code, link } = await desk.next();
    return { desk, code: code as string, link: link as string };
  }

  /** Deploys one page that says `text`, under a title and with more lines of app.toml. */
  async deploy(name: string, title: string, { text = `This is ${name}`, manifest = "" } = {}) {
    const folder = this.world.folder(`apps/${name}`);
    writeFileSync(join(folder, "index.html"), `<!doctype html><p>${text}</p>`);
    writeFileSync(join(folder, "app.toml"), `title = ${JSON.stringify(title)}\n${manifest}`);
    await this.run(["app", "deploy", name, folder, "--yes"]).all();
  }

  async share(app: string, person: string, ...flags: string[]) {
    await this.run(["app", "share", app, person, ...flags]).all();
  }

  /** Pairs a native client, and returns a function that runs its commands. */
  async pairNative(name = "Tablet", ...fleets: string[]) {
    const phone = (...args: string[]) => this.world.wicket(name, ["phone", ...args]);
    await phone("pair", (await this.offer(...fleets)).link, "--name", name).all();
    return phone;
  }

  ask(command: string, ...more: string[]) {
    return this.run(["ask", "--command", command, ...more]);
  }

  /** Calls the hook as Claude Code would. */
  hook(tool_name: string, tool_input: object, cwd = this.world.project) {
    const payload = {
      hook_event_name: "PermissionRequest",
      session_id: crypto.randomUUID(),
      cwd,
      tool_name,
      tool_input,
    };
    return this.run(["hook", "claude"], { input: JSON.stringify(payload) });
  }
}
