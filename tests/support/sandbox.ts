/** `wicket run` for a user who is not root, with a repository, a remote and a package registry. */

import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { terminal, write } from "./agents/common";
import { hostWithPhone } from "./native";
import { type Options, onPath } from "./process";
import { type Host, ROOT, WICKET, World } from "./world";

/** When the tests run as root, wicket runs as `nobody`. */
const USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
/** Goes before a command that is to run as that user. */
export const AS_USER = USER ? [onPath("setpriv"), `--reuid=${USER.uid}`, `--regid=${USER.gid}`, "--clear-groups"] : [];

/** A world whose wicket and git run as a user who is not root. */
export class UserWorld extends World {
  readonly binary = reachable(WICKET);

  constructor() {
    super();
    const node = join(reachable(dirname(dirname(process.execPath))), "bin");
    if (node !== "/usr/bin") this.env.PATH = `${node}:${this.env.PATH}`;
    write(join(this.env.HOME, ".gitconfig"), "[user]\nname = Dev\nemail = dev@example.com\n");
    this.handOver();
  }

  /** Gives the user the files that the test has written. */
  handOver() {
    // It fails for a file that a running program has just removed.
    if (USER) spawnSync("chown", ["-Rh", `${USER.uid}:${USER.gid}`, this.dir]);
  }

  override wicket(home: string, args: string[], options?: Partial<Options>) {
    return this.spawn(this.binary, ["--json", "--home", join(this.dir, home), ...args], { user: USER, ...options });
  }

  /** Runs git outside the sandbox, in the project. */
  git(...args: string[]) {
    this.handOver();
    return execFileSync("git", args, { cwd: this.project, env: this.env, encoding: "utf8", ...USER }).trim();
  }
}

/** A host with a phone, whose project is a repository with these files committed and pushed to `remote`. */
export async function sandboxHost(files: Record<string, string> = { "README.md": "A project\n" }) {
  const world = new UserWorld();
  const remote = world.folder("remote.git");
  for (const [name, text] of Object.entries(files)) write(join(world.project, name), text);
  world.git("init", "-q", "--bare", "-b", "main", remote);
  world.git("init", "-q", "-b", "main");
  world.git("add", "-A");
  world.git("commit", "-qm", "Begin");
  world.git("remote", "add", "origin", remote);
  world.git("push", "-qu", "origin", "main");
  const paired = await hostWithPhone(world);
  const run = (args: string[]) => [world.binary, "--home", join(world.dir, paired.host.name), "run", ...args];
  return {
    ...paired,
    world,
    remote,
    /** `wicket run ARGS`, with pipes for its input and output. */
    confined(args: string[], options?: Partial<Options>) {
      world.handOver();
      return world.spawn(world.binary, run(args).slice(1), { user: USER, ...options });
    },
    /** `wicket run ARGS` in a terminal, which stays open after it has exited. */
    confinedTerminal(args: string[], env: Record<string, string> = {}) {
      world.handOver();
      const command = ["sh", "-c", '"$@"; echo "exited with $?"; exec cat', "sh", ...AS_USER, ...run(args)];
      return terminal(world, { ...world.env, ...env }, command);
    },
  };
}

/** Gives a function that counts a host's runners. They outlive the daemon, so they are ended here when the test is over. */
export function runnersOf(host: Host) {
  const folder = join(host.world.dir, host.name, "launches");
  const count = () => (existsSync(folder) ? readdirSync(folder).length : 0);
  onTestFinished(async () => {
    await host.run(["revoke", "--all"]).exit;
    await expect.poll(count).toBe(0);
  });
  return count;
}

/** The folder with the real agents' packages, where the user can read it. */
export const agentPackages = () => reachable(join(ROOT, "tests/agents/node_modules"));

/** The same for this repository's own, such as Vite. */
export const ownPackages = () => reachable(join(ROOT, "node_modules"));

/** Serves version 1.0.0 of one package, which is this one module, as npm's registry would. */
export async function registry(world: World, name: string, module: string) {
  const folder = world.folder("registry");
  write(join(folder, "package/package.json"), JSON.stringify({ name, version: "1.0.0" }));
  write(join(folder, "package/index.js"), module);
  const tarball = execFileSync("tar", ["-cz", "-C", folder, "package"]);
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  const server = createServer((request, response) => {
    const dist = { tarball: `http://${request.headers.host}/${name}.tgz`, integrity };
    const listing = { name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": { name, version: "1.0.0", dist } } };
    if (request.url === `/${name}`) response.setHeader("content-type", "application/json").end(JSON.stringify(listing));
    else if (request.url === `/${name}.tgz`) response.end(tarball);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, url: `http://${host}/` };
}

/** The real path of a program or a folder, or of a copy for this test if it is somewhere like /root. */
export function reachable(path: string) {
  const real = realpathSync(path);
  if (!USER || spawnSync("test", ["-x", real], USER).status === 0) return real;
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "wk-tools-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  chmodSync(folder, 0o755);
  // Links are quick, but cannot leave their file system.
  if (spawnSync("cp", ["-al", real, folder]).status !== 0) execFileSync("cp", ["-af", real, folder]);
  return join(folder, basename(real));
}
