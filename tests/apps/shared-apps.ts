import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Host, World } from "../support/world";
import type { Engine } from "./driver/engines";
import { Phone } from "./driver/phone";

export const GUEST = "Grandma";

/** A host whose owner deploys apps and shares them with one guest. An app's title is its name. */
export class SharedApps {
  private constructor(
    readonly world: World,
    readonly host: Host,
    private readonly engine: Engine,
  ) {}

  static async start(engine: Engine, world = new World(), webUrl = "") {
    return new SharedApps(world, await world.host({ webUrl }), engine);
  }

  /** `source` is a folder, or the URL of a server. */
  async deploy(name: string, source: string, network: string[] = []) {
    const manifest = join(this.world.dir, `${name}.toml`);
    writeFileSync(manifest, `title = "${name}"\nnetwork = ${JSON.stringify(network)}\n`);
    const from = source.startsWith("http:") ? ["--upstream", source] : [source];
    await this.host.run(["app", "deploy", name, ...from, "--manifest", manifest, "--yes"]).all();
  }

  async share(name: string, access: "view" | "interact" = "interact") {
    await this.host.run(["app", "share", name, GUEST, ...(access === "interact" ? ["--interact"] : [])]).all();
  }

  /** Pairs one more phone of the guest's, and leaves it on the home screen. */
  async pair(name = "Pixel", size?: { width: number; height: number }) {
    const phone = await Phone.start(this.world, this.engine, size);
    const desk = this.host.run(["pair", "--guest", GUEST]);
    await phone.goto((await desk.next()).link);
    await phone.page.fill("input", name);
    await phone.page.press("Pair");
    await phone.page.press("Show my apps");
    await desk.all();
    return phone;
  }

  /** Deploys an app, and gives a new phone of the guest's on which it has been opened. */
  async open(name: string, source: string, { access, network, size }: Opening = {}) {
    await this.deploy(name, source, network);
    const phone = await this.pair("Pixel", size);
    await this.share(name, access);
    await phone.page.press(name);
    return phone;
  }
}

interface Opening {
  access?: "view" | "interact";
  network?: string[];
  size?: { width: number; height: number };
}

/** Leaves the open app for this one. */
export async function switchTo(phone: Phone, name: string) {
  await choose(phone, "Close this app");
  await phone.page.press(name);
}

/** Chooses from the menu in the open app's bar. */
export async function choose(phone: Phone, entry: string) {
  await phone.page.press("More");
  await phone.page.press(entry);
}
