/** Relay nodes joined by a real NATS, behind a real nginx. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "./ports";
import type { Running } from "./process";
import { listening, nginx } from "./proxies";
import { tool } from "./tools";
import { Host, type World } from "./world";

export class Nats {
  running?: Running;

  private constructor(
    readonly world: World,
    readonly port: number,
    readonly settings: string,
  ) {}

  static async start(world: World, settings = "") {
    const nats = new Nats(world, await freePort(), settings);
    await nats.start();
    return nats;
  }

  /** Three servers that keep a copy each. They may not have found each other yet. */
  static async startThree(world: World) {
    const ports = [await freePort(), await freePort(), await freePort()];
    const routes = ports.map((port) => `nats://127.0.0.1:${port}`);
    const settings = (port: number) => `cluster { name: three, listen: "127.0.0.1:${port}", routes: [${routes}] }`;
    return Promise.all(ports.map((port) => Nats.start(world, settings(port))));
  }

  get url() {
    return `nats://127.0.0.1:${this.port}`;
  }

  get folder() {
    return this.world.folder(`nats-${this.port}`);
  }

  async start() {
    const config = join(this.world.dir, `nats-${this.port}.conf`);
    const own = `listen: "127.0.0.1:${this.port}"\nserver_name: n${this.port}\njetstream { store_dir: "${this.folder}" }`;
    writeFileSync(config, `${own}\n${this.settings}\n`);
    this.running = this.world.spawn(tool("nats-server"), ["--config", config]);
    await listening(this.port, this.running);
  }
}

export class Node {
  running?: Running;
  url = "";
  #metrics = "";

  constructor(
    readonly world: World,
    readonly name: string,
    readonly nats: string,
  ) {}

  async start(...flags: string[]) {
    const listen = this.url ? new URL(this.url).host : "127.0.0.1:0";
    this.running = this.run("serve", "--listen", listen, "--metrics", "127.0.0.1:0", "--nats", this.nats, ...flags);
    ({ url: this.url, metrics: this.#metrics } = await this.running.next());
    return this;
  }

  run(...args: string[]) {
    return this.world.wicket("none", ["relay", ...args, "--data", join(this.world.dir, this.name)]);
  }

  async invite(...flags: string[]): Promise<string> {
    return (await this.run("invite", ...flags).all())[0].invite;
  }

  async metric(name: string) {
    const lines = (await (await fetch(this.#metrics)).text()).split("\n");
    const line = lines.find((line) => line.startsWith(`wicket_relay_${name} `));
    return Number(line?.split(" ")[1] ?? 0);
  }

  async readiness() {
    return (await fetch(`${this.url}/v1/ready`)).text();
  }
}

/**
 * Hosts reach node `a` and phones node `b`, for as long as those run. With `polling`, no upgrade gets through, and
 * polls go to each in turn.
 */
export async function twoNodes(world: World, nats: string, { polling = false } = {}) {
  const [a, b] = [await new Node(world, "a", nats).start(), await new Node(world, "b", nats).start("--threads", "2")];
  const [port, [atA, atB]] = [await freePort(), [a, b].map((node) => `server ${new URL(node.url).host} max_fails=0`)];
  const headers = `proxy_http_version 1.1; proxy_buffering off; proxy_set_header Host $http_host;
    proxy_set_header Connection upgrade; ${polling ? "" : "proxy_set_header Upgrade $http_upgrade;"}`;
  const site = `upstream hosts { ${atA}; ${atB} backup; } upstream phones { ${atB}; ${atA} backup; }
    upstream any { ${atA}; ${atB}; }
    server { listen 127.0.0.1:${port}; ${headers}
      location /v1/host { proxy_pass http://hosts; }
      location /v1/dial { proxy_pass http://phones; }
      location / { proxy_pass http://any; } }`;
  await nginx(world, port, site);
  const url = `http://localhost:${port}`;
  const host = async (name = "laptop") => {
    const host = new Host(world, name);
    await host.run(["init", "--relay", url, "--invite", await b.invite("--name", name), "--name", name]).all();
    await host.up();
    return host;
  };
  return { a, b, url, host };
}
