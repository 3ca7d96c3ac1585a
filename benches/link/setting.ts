/** One build of wicket as people run it, and a phone that reaches it over the link. */

import { createHash, X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Phone } from "../../tests/apps/driver/phone";
import { COSTLY_FEATURES } from "../../tests/support/chromium";
import { freePort } from "../../tests/support/ports";
import type { Options } from "../../tests/support/process";
import { APP_NAMES, issue } from "../../tests/support/proxies";
import { sized } from "../../tests/support/report";
import { type Host, WICKET, World } from "../../tests/support/world";
import { SlowLink } from "./shaper";

export const ROUNDS = Number(process.env.WICKET_ROUNDS ?? sized(7, 1));

/** Today's build, and the released one if there is a binary of it. */
export const BUILDS = [WICKET, process.env.WICKET_RELEASED].filter((binary) => binary !== undefined);

export class WorldOf extends World {
  constructor(private readonly binary: string) {
    super();
  }

  override wicket(home: string, args: string[], options?: Partial<Options>) {
    return this.spawn(this.binary, ["--json", "--home", join(this.dir, home), ...args], options);
  }
}

export class Setting {
  readonly link = new SlowLink(sized(100, 2));

  private constructor(
    readonly world: World,
    readonly host: Host,
    readonly url: string,
    readonly tls: { cert: string; key: string },
  ) {}

  /** The relay speaks HTTPS by itself, and serves the web app and the apps' origins. `names` get its certificate too. */
  static async start(binary: string, names: string[] = []) {
    const [world, port] = [new WorldOf(binary), await freePort()];
    const { ca, ...tls } = await issue(world, "leaf", ["localhost", ...APP_NAMES, ...names]);
    world.env.WICKET_CA_FILE = ca;
    world.relayUrl = `https://localhost:${port}`;
    const flags = ["--domain", `localhost:${port}`, "--app-origins", `https://app-{}.localhost:${port}`];
    const own = ["--listen", `127.0.0.1:${port}`, "--data", join(world.dir, "relay")];
    world.relay = world.wicket("none", ["relay", "serve", ...own, ...flags, "--cert", tls.cert, "--key", tls.key]);
    await world.relay.next();
    return new Setting(world, await world.host({ webUrl: world.relayUrl }), world.relayUrl, tls);
  }

  /** A new browser, on its inbox. It reaches the relay, and the `others` among the ports, only over the link. */
  async pairedPhone(...others: number[]) {
    const rules: string[] = [];
    for (const port of [Number(new URL(this.url).port), ...others]) {
      rules.push(`MAP *localhost:${port} 127.0.0.1:${await this.link.leadTo(port)}`);
    }
    // Chromium would cache nothing from a server whose certificate it had been told to ignore.
    const key = new X509Certificate(readFileSync(this.tls.cert)).publicKey.export({ type: "spki", format: "der" });
    const phone = await Phone.start(this.world, "chromium", undefined, [
      `--ignore-certificate-errors-spki-list=${createHash("sha256").update(key).digest("base64")}`,
      // Unlike in the tests, it keeps a spare process ready for the next page or frame, as Chrome does.
      `--disable-features=${COSTLY_FEATURES.filter((name) => !name.startsWith("SpareRenderer"))}`,
      `--host-resolver-rules=${rules.join(", ")}, MAP * ~NOTFOUND`,
    ]);
    await pair(phone, this.host);
    await phone.page.evaluate(async () => void (await navigator.serviceWorker.ready));
    return phone;
  }

  /** Leaves the page. No connection stays open, and the browser keeps what it has stored. */
  async putAway(phone: Phone) {
    await phone.goto("about:blank");
    this.link.cut();
  }
}

async function pair(phone: Phone, host: Host) {
  await phone.goto((await host.offer()).link);
  for (const name of ["Pair", "Open inbox"]) await phone.page.press(name);
  await phone.page.sees("Nothing is waiting");
}
