/** Who serves the web app, publishing it to a git branch, and the daemon's watch over it. */

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { terminal, write } from "../support/agents/common";
import { doctor } from "../support/doctor";
import { listen } from "../support/ports";
import type { Running } from "../support/process";
import { Host, SHOPPING_LIST, WICKET, World } from "../support/world";

const says = (pattern: RegExp) => expect.stringMatching(pattern);

/** A host whose relay counts as another computer: this address leads to loopback, but wicket cannot know that. */
async function withRemoteRelay(...flags: string[]) {
  const world = new World();
  await world.startRelay();
  const [host, relay] = [new Host(world, "laptop"), world.relayUrl.replace("127.0.0.1", "0.0.0.0")];
  const [initialised] = await host.run(["init", ...(await world.routeFlags(["relay"], relay)), ...flags]).all();
  return { world, host, relay, initialised, config: join(world.dir, "laptop/config.toml") };
}

/** A bare repository, and a server for the folder `site`, into which each push is checked out. */
async function gitHost(world: World) {
  const [repository, site] = [world.folder("pages.git"), world.folder("site")];
  const git = (...args: string[]) => execFileSync("git", args, { cwd: repository, env: world.env, encoding: "utf8" });
  git("init", "-q", "--bare");
  writeFileSync(
    join(repository, "hooks/post-receive"),
    `#!/bin/sh\ngit -c core.autocrlf=false --work-tree=${site} checkout -qf pages\n`,
    {
      mode: 0o755,
    },
  );
  const state = { status: 200 };
  const server = createServer(({ url }, response) => {
    const file = join(site, url === "/" ? "index.html" : (url ?? ""));
    if (existsSync(file)) response.writeHead(state.status).end(readFileSync(file));
    else response.writeHead(404).end();
  });
  const url = `http://localhost:${await listen(server)}/`;
  return { repository, site, git, url, state, flags: ["--git", repository, "--url", url] };
}

async function refusal(running: Running) {
  expect(await running.exit).toBe(1);
  return running.stderr;
}

test("a new host sends no phone to a remote relay's copy until the owner chooses that", async () => {
  const { host, relay, initialised } = await withRemoteRelay();
  const noWebApp = { web_url: null, relay_serves_web_app: false };
  expect(initialised).toMatchObject(noWebApp);
  expect(await host.run(["init", "--name", "renamed"]).all()).toMatchObject([noWebApp]);
  await host.up();
  expect((await host.offer()).link).toMatch(/^wicket:#c=/);
  expect((await host.run(["recovery"]).all())[0].link).toMatch(/^wicket:#/);
  await host.pairNative();
  expect((await doctor(host))["web-app"]).toMatch(/^warning.*wicket web publish/);

  await host.daemon?.stop();
  const fromRelay = [{ web_url: `${relay}/`, relay_serves_web_app: true }];
  expect(await host.run(["init", "--web-from-relay"]).all()).toMatchObject(fromRelay);
  expect(await host.run(["init", "--name", "laptop"]).all()).toMatchObject(fromRelay);
  expect((await doctor(host))["web-server"]).toMatch(/^ok.*act as your phones.*You chose that/);
});

test("a host that moves from a relay on loopback to a remote one does not begin to trust it", async () => {
  const world = new World();
  const [host, config] = [await world.host(), join(world.dir, "laptop/config.toml")];
  await host.daemon?.stop();
  writeFileSync(config, readFileSync(config, "utf8").replace(/web_from_relay.*\n/, ""));
  const flags = await world.routeFlags(["relay"], world.relayUrl.replace("127.0.0.1", "0.0.0.0"));
  expect(await host.run(["init", ...flags]).all()).toMatchObject([{ web_url: null }]);
});

test("a host from before keeps the relay's copy, and the doctor guides each step of its move", async () => {
  const { world, host, relay, config } = await withRemoteRelay();
  writeFileSync(config, readFileSync(config, "utf8").replace(/web_from_relay.*\n/, ""));
  expect(await host.run(["init", "--name", "laptop"]).all()).toMatchObject([{ web_url: `${relay}/` }]);
  await host.up();
  await host.pairNative("Pixel");
  expect((await doctor(host))["web-server"]).toMatch(/^warning.*wicket web publish.*--web-from-relay/);

  const { url, flags } = await gitHost(world);
  const publish = host.run(["web", "publish", ...flags]);
  expect([await publish.all(), publish.stderr]).toEqual([[{ web_url: url, app_origins: [] }], says(/Pair each again/)]);
  // The daemon has not been restarted.
  expect((await host.offer()).link).toContain(`${url}#c=`);
  expect((await doctor(host))["web-server"]).toMatch(/^warning: Pixel paired before.*wicket revoke/);
  await host.run(["revoke", "Pixel"]).all();
  const deploy = host.run(["app", "deploy", "shopping", SHOPPING_LIST, "--yes"]);
  expect([await deploy.exit, deploy.stderr]).toEqual([0, says(/No phone can open it yet/)]);
  expect(await doctor(host)).toMatchObject({ "web-app": says(/^ok/), "web-server": says(/^ok: No relay/) });
});

test("publishing to a branch replaces no other site, and stores no address that does not serve the files", async () => {
  const { world, host } = await withRemoteRelay();
  const { repository, git, url, flags, state } = await gitHost(world);
  const publish = (...more: string[]) => host.run(["web", "publish", ...more]);
  write(
    join(world.env.HOME, ".gitconfig"),
    "[core]\nautocrlf = true\nexcludesFile = ~/ignored\n[commit]\ngpgSign = true",
  );
  write(join(world.env.HOME, "ignored"), "*.js\n");
  write(join(world.project, "index.html"), "<title>My blog</title>");
  const identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "commit.gpgSign=false"];
  const push = `git init -q && git add . && git ${identity.join(" ")} commit -qm Blog && git push -q "$0" HEAD:refs/heads/blog`;
  execFileSync("sh", ["-c", push, repository], { cwd: world.project, env: world.env, stdio: "pipe" });

  expect(await refusal(publish("--git", repository))).toMatch(/address of its site is needed/);
  expect(await refusal(publish("--git", repository, "--url", `${url}wicket/`))).toMatch(/share its origin/);
  expect(await refusal(publish(...flags, "--branch", "blog"))).toMatch(/holds other files/);
  expect(await refusal(publish(...flags, "--branch", "a b"))).toMatch(/no name for a branch/);
  expect(await refusal(publish("--git", `${repository}-missing`, "--url", url))).toMatch(/git ls-remote. failed/);
  expect(git("log", "--all", "--format=%s")).toBe("Blog\n");

  state.status = 503;
  const waiting = publish(...flags);
  await expect.poll(() => waiting.stderr, { timeout: 60_000 }).toMatch(/Waiting for.*503/);
  expect((await host.status()).web_url).toBe(null);
  state.status = 200;
  await waiting.all();
  await publish().all();
  expect([(await host.status()).web_url, git("log", "--format=%an", "pages")]).toEqual([url, "wicket\nwicket\n"]);
});

test("the daemon warns once of changed files, at the desk and through its notifiers", async () => {
  const { world, host } = await withRemoteRelay();
  const { site, flags, state } = await gitHost(world);
  await host.run(["web", "publish", ...flags]).all();
  const [told, clock] = [join(world.dir, "told"), join(world.dir, "clock")];
  await host.run(["notify", "add", "--", "sh", "-c", `echo "$WICKET_TEXT" >> ${told}`]).all();
  writeFileSync(clock, "+0");
  await host.up({ LD_PRELOAD: world.clockAhead(0).LD_PRELOAD, FAKETIME_TIMESTAMP_FILE: clock, FAKETIME_NO_CACHE: "1" });
  let hours = 0;
  /** Lets time pass until the daemon has logged one more such finding. */
  const finds = async (pattern: RegExp) => {
    const before = host.daemon?.stderr.length;
    const hasFound = () => {
      if (pattern.test(host.daemon?.stderr.slice(before) ?? "")) return true;
      hours += 7;
      writeFileSync(`${clock}.new`, `+${hours}h`);
      renameSync(`${clock}.new`, clock);
      return false;
    };
    await expect.poll(hasFound, { interval: 4000, timeout: 120_000 }).toBe(true);
  };
  const problem = async () => (await host.status()).web_app_problem;
  expect(await problem()).toBe(null);

  appendFileSync(join(site, "app.js"), "steal()");
  await finds(/has been changed: app\.js\./);
  await expect.poll(problem).toMatch(/has been changed: app\.js\./);
  expect(await host.run([]).all()).toEqual([{ state: "needs_attention", next: "wicket doctor" }]);
  expect(await refusal(host.run(["pair"]))).toMatch(/no phone should pair/);
  const board = terminal(world, world.env, [WICKET, "--home", join(world.dir, "laptop"), "board"]);
  await expect.poll(board.screen).toContain("The web app has been changed");
  await finds(/has been changed/);
  state.status = 503;
  await finds(/cannot be loaded.*503/);
  expect(await problem()).toMatch(/has been changed/);
  expect(readFileSync(told, "utf8")).toMatch(/^wicket's web app has been changed[^\n/]*\n$/);
});

test("an older web app is told from a changed one", async () => {
  const { world, host } = await withRemoteRelay();
  const { site, flags, url } = await gitHost(world);
  await host.run(["web", "publish", ...flags]).all();
  const finding = async () => (await doctor(host))["web-app"];
  const page = join(site, "index.html");
  const published = readFileSync(page, "utf8");
  writeFileSync(page, published.replace("frame-src 'none'", "frame-src https://evil.example"));
  expect(await finding()).toMatch(/^fault.*has been changed: index\.html\./);
  writeFileSync(page, published);
  expect(await finding()).toMatch(/^ok/);

  // As if an earlier wicket had published other files, and one fewer.
  const file = join(world.dir, "laptop/web-app.json");
  const record = JSON.parse(readFileSync(file, "utf8"));
  writeFileSync(join(site, "app.js"), "older");
  rmSync(join(site, "screens.js"));
  record.digests[`${url}app.js`] = createHash("sha256").update("older").digest("hex");
  delete record.digests[`${url}screens.js`];
  writeFileSync(file, JSON.stringify({ ...record, build: "earlier" }));
  const isOlder = /older than this wicket.*wicket web publish/;
  expect([(await host.status()).web_app_problem, await finding()]).toEqual([says(isOlder), says(isOlder)]);
  writeFileSync(join(site, "app.js"), "older, and changed");
  expect(await finding()).toMatch(/^fault.*has been changed: app\.js\./);
  await host.run(["web", "publish"]).all();
  expect([(await host.status()).web_app_problem, await finding()]).toEqual([null, says(/^ok/)]);
});

test("a computer that did not publish refuses a newer web app, names the likely cause, and takes it once upgraded", async () => {
  const { world, host } = await withRemoteRelay();
  const { site, url } = await gitHost(world);
  await host.run(["web", "export", site]).all();
  await host.run(["init", "--web-url", url]).all();
  await host.up();
  const finding = async () => (await doctor(host))["web-app"];
  expect(await finding()).toMatch(/^ok/);

  const page = join(site, "index.html");
  const current = readFileSync(page, "utf8");
  writeFileSync(page, current.replace(/(name="wicket-build" content=")[^"]*/, "$1newer"));
  expect(await finding()).toMatch(/^fault.*another version.*install that version here.*wicket revoke --all/);
  expect(await refusal(host.run(["pair"]))).toMatch(/no phone should pair.*newer version, install it here/);

  // As if the binary had been upgraded since it verified a version with one more file.
  writeFileSync(page, current);
  const file = join(world.dir, "laptop/web-app.json");
  const record = JSON.parse(readFileSync(file, "utf8"));
  record.digests[`${url}retired.js`] = createHash("sha256").update("older").digest("hex");
  writeFileSync(file, JSON.stringify({ ...record, build: "earlier" }));
  writeFileSync(join(site, "retired.js"), "older, and changed");
  expect(await finding()).toMatch(/^fault.*has been changed: retired\.js\./);
  rmSync(join(site, "retired.js"));
  expect(await finding()).toMatch(/^ok/);
  expect((await host.offer()).link).toContain(`${url}#c=`);
});

test("publishing keeps a branch's README, but no folder or symlink that has a starter file's name", async () => {
  const { world, host } = await withRemoteRelay();
  const { repository, git, flags } = await gitHost(world);
  write(join(world.project, "index.html"), "<title>wicket</title>");
  write(join(world.project, "README.md"), "Mine");
  write(join(world.project, "LICENSE/page.html"), "<script></script>");
  symlinkSync("../config.toml", join(world.project, ".nojekyll"));
  const commit = "git -c user.name=Dev -c user.email=dev@example.com commit -qm Start";
  const push = `git init -q && git add . && ${commit} && git push -q "$0" HEAD:refs/heads/pages`;
  execFileSync("sh", ["-c", push, repository], { cwd: world.project, env: world.env, stdio: "pipe" });

  await host.run(["web", "publish", ...flags]).all();
  const names = git("ls-tree", "--name-only", "pages").split("\n");
  expect(["README.md", "LICENSE", ".nojekyll"].filter((name) => names.includes(name))).toEqual(["README.md"]);
});
