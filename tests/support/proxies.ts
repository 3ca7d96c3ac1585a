/** Real proxies and a real ACME server, each on loopback alone. */

import { chmodSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { freePort } from "./ports";
import { onPath, type Running } from "./process";
import { tool } from "./tools";
import { ROOT, type World } from "./world";

export const APP_NAMES = Array.from({ length: 12 }, (_, index) => `app-${`${index + 1}`.padStart(2, "0")}.localhost`);

/** A private authority, made on first use, signs a certificate for these hosts. */
export async function issue(world: World, name = "leaf", hosts = ["localhost", ...APP_NAMES]) {
  const file = (name: string) => join(world.dir, `${name}.pem`);
  const make = (name: string, ...more: string[]) => {
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", file(`${name}-key`)];
    return world
      .spawn(onPath("openssl"), ["req", "-x509", ...key, "-subj", `/CN=${name}`, "-out", file(name), ...more])
      .all();
  };
  if (!existsSync(file("ca"))) await make("ca");
  const names = `subjectAltName=${hosts.map((name) => `DNS:${name}`)}`;
  await make(
    name,
    "-CA",
    file("ca"),
    "-CAkey",
    file("ca-key"),
    "-addext",
    names,
    "-addext",
    "basicConstraints=CA:FALSE",
  );
  return { ca: file("ca"), cert: file(name), key: file(`${name}-key`) };
}

/** Starts a relay as the shipped example says, behind that example. Only its names, ports and files are changed. */
export async function behind(
  world: World,
  server: "nginx" | "caddy",
  { edit = (text: string) => text, flags = [] as string[] } = {},
) {
  const [port, { ca, cert, key }, folder] = [await freePort(), await issue(world), world.folder(server)];
  const example = readFileSync(join(ROOT, "packaging", server === "nginx" ? "nginx.conf" : "Caddyfile"), "utf8");
  const local = (text: string, suffix: string) =>
    text.replaceAll("relay.example.com", `localhost${suffix}`).replaceAll(".example.net", `.localhost${suffix}`);
  const command = local(/--trusted-proxy .*\n.*/.exec(example)?.[0] ?? "", `:${port}`);
  await world.startRelay(...command.split(/[\s\\#']+/).filter(Boolean), ...flags);
  const config = edit(
    local(example, server === "nginx" ? "" : `:${port}`).replace("127.0.0.1:7466", new URL(world.relayUrl).host),
  );
  const [path, log] = [join(folder, "config"), join(folder, "access.log")];
  if (server === "nginx") {
    const site = config
      .replace("listen 443", `listen 127.0.0.1:${port}`)
      .replace("\\.example\\.net", "\\.localhost")
      .replace(/\/etc\/\S+chain.pem/, cert)
      .replace(/\/etc\/\S+key.pem/, key);
    await nginx(world, port, site);
  } else {
    const site = config.replace("\treverse_proxy", `\tbind 127.0.0.1\n\ttls ${cert} ${key}\n$&`);
    writeFileSync(path, `{\nadmin off\nauto_https off\n}\n${site}`);
    await listening(port, world.spawn(tool("caddy"), ["run", "--adapter", "caddyfile", "--config", path]));
  }
  world.env.WICKET_CA_FILE = ca;
  return { url: `https://localhost:${port}`, port, requests: () => readFileSync(log, "utf8") };
}

/** `site` is what goes into its `http` block. */
export async function nginx(world: World, port: number, site: string) {
  const folder = world.folder("nginx");
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  // As root it gives its folders to `nobody`, who does not exist in a user namespace. Others ignore `user`.
  const main = "user root root; daemon off; master_process off; pid pid; error_log stderr; events {}";
  writeFileSync(join(folder, "config"), `${main} http { access_log access.log; ${scratch.join(" ")}\n${site} }`);
  await listening(port, world.spawn(tool("nginx"), ["-p", folder, "-e", "stderr", "-c", "config"]));
}

/** A company's proxy, which wants a password. `tunnels` are the places that it was asked for. */
export async function tinyproxy(world: World) {
  const [port, path] = [await freePort(), join(world.dir, "tinyproxy.conf")];
  writeFileSync(path, `Port ${port}\nListen 127.0.0.1\nLogLevel Connect\nBasicAuth ana hunter2\nTimeout 600\n`);
  const running = world.spawn(tool("tinyproxy"), ["-d", "-c", path]);
  await listening(port, running);
  const tunnels = () => [...running.stdout.matchAll(/Request \(.*\): \w+ (\S+)/g)].map((match) => match[1]);
  return { url: `http://ana:hunter2@127.0.0.1:${port}`, tunnels };
}

/** An ACME server that really checks each name, on this port. Its DNS knows every name but the `unknown` ones. */
export async function pebble(world: World, tlsPort: number, unknown: string[] = []) {
  const { ca, cert, key } = await issue(world, "pebble");
  const [dns, control, acme, admin] = [await freePort(), await freePort(), await freePort(), await freePort()];
  const off = ["-http01", "", "-https01", "", "-tlsalpn01", "", "-defaultIPv6", ""];
  const addresses = ["-dns01", `127.0.0.1:${dns}`, "-management", `127.0.0.1:${control}`];
  await listening(control, world.spawn(tool("pebble-challtestsrv"), [...off, ...addresses]));
  for (const host of unknown) {
    await fetch(`http://127.0.0.1:${control}/set-servfail`, { method: "POST", body: JSON.stringify({ host }) });
  }
  const [path, listenAddress, managementListenAddress] = [
    join(world.dir, "pebble.json"),
    `127.0.0.1:${acme}`,
    `127.0.0.1:${admin}`,
  ];
  const config = { listenAddress, managementListenAddress, certificate: cert, privateKey: key, httpPort: 1, tlsPort };
  writeFileSync(path, JSON.stringify({ pebble: config }));
  const env = { PEBBLE_VA_NOSLEEP: "1", PEBBLE_WFE_NONCEREJECT: "0" };
  const running = world.spawn(tool("pebble"), ["-config", path, "-dnsserver", `127.0.0.1:${dns}`], { env });
  for (const port of [acme, admin]) await listening(port, running);
  world.env.WICKET_CA_FILE = join(world.dir, "trusted.pem");
  writeFileSync(world.env.WICKET_CA_FILE, readFileSync(ca));
  writeFileSync(world.env.WICKET_CA_FILE, await curl(world, `https://localhost:${admin}/roots/0`), { flag: "a" });
  const mend = (host: string) =>
    fetch(`http://127.0.0.1:${control}/clear-servfail`, { method: "POST", body: JSON.stringify({ host }) });
  return { directory: `https://localhost:${acme}/dir`, running, mend };
}

/** What curl prints, errors included. It trusts what wicket does. */
export async function curl(world: World, url: string, ...flags: string[]) {
  const trust = world.env.WICKET_CA_FILE ? ["--cacert", world.env.WICKET_CA_FILE] : [];
  const running = world.spawn(onPath("curl"), ["--silent", "--show-error", "--ipv4", ...trust, ...flags, url]);
  await running.exit;
  return running.stdout + running.stderr;
}

/** Puts a shell script on the world's PATH. */
export function standIn(world: World, name: string, script: string) {
  const path = join(world.folder("bin"), name);
  writeFileSync(path, `#!/bin/sh\n${script}\n`);
  chmodSync(path, 0o755);
  world.env.PATH = `${world.folder("bin")}:/usr/bin:/bin`;
}

/** No service manager runs in a test. This one notes its orders, and runs the unit's command. */
export function systemctl(world: World) {
  const [unit, orders, pid] = [
    join(world.env.HOME, ".config/systemd/user/wicket.service"),
    join(world.dir, "orders"),
    join(world.dir, "pid"),
  ];
  standIn(
    world,
    "systemctl",
    `echo "$*" >> ${orders}
    case $2 in restart | stop | disable) [ -f ${pid} ] && kill $(cat ${pid}) && rm ${pid} ;; esac
    [ "$2" != restart ] || { eval "exec $(sed -n 's/^ExecStart=://p' ${unit})" >/dev/null 2>&1 & echo $! > ${pid}; }`,
  );
  onTestFinished(() => void (existsSync(pid) && process.kill(Number(readFileSync(pid, "utf8")))));
  return { unit, orders: () => readFileSync(orders, "utf8").trim().split("\n") };
}

export async function listening(port: number, running: Running) {
  const tries = () =>
    new Promise((resolve) => {
      const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy() && "listening"));
      socket.on("error", () => resolve(running.stdout + running.stderr));
    });
  await expect.poll(tries).toBe("listening");
}
