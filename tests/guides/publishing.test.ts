/** `wicket web publish` with the hosts that it knows by name. Other git hosts are in tests/network. */

import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { write } from "../support/agents/common";
import { addItem, button, inApp, pairByLink, sees } from "../support/browser";
import { doctor } from "../support/doctor";
import type { Running } from "../support/process";
import { Host, SHOPPING_LIST, WICKET, World } from "../support/world";
import { Cloudflare, TOKEN } from "./support/cloudflare";
import { realPhone } from "./support/desk";
import { internet, relayLine, type Site } from "./support/internet";

async function newHost(relayFlags: string[] = [], initFlags: string[] = []) {
  const world = new World();
  const [sites, host] = [await internet(world), new Host(world, "laptop")];
  await host.run([...(await relayLine(world, sites, ...relayFlags)).split(" ").slice(1), ...initFlags]).all();
  await host.up();
  return { world, sites, host };
}

async function refusal(running: Running) {
  expect(await running.exit).toBe(1);
  return running.stderr;
}

test("Cloudflare: a login is ended even if wicket is killed before it has published", async () => {
  const { world, sites } = await newHost();
  const cloudflare = new Cloudflare(world, sites);
  const publish = world.spawn(WICKET, ["web", "publish", "--home", join(world.dir, "laptop")]);
  const slow = { timeout: 120_000 };
  await expect.poll(() => publish.stdout, slow).toMatch(/https:..dash.cloudflare.com\S+\s/);
  await cloudflare.logIn(publish.stdout);
  await expect.poll(() => cloudflare.projects.length, slow).toBeGreaterThan(0);
  expect(cloudflare.logins).toEqual(["in"]);
  publish.child.kill("SIGKILL");
  await expect.poll(() => cloudflare.logins, slow).toEqual(["in", "out"]);
});

test("Cloudflare: each obstacle is named, another site is left alone, and a second run goes to the same place", async () => {
  const { world, sites, host } = await newHost();
  const publish = (env: Record<string, string>, ...flags: string[]) => host.run(["web", "publish", ...flags], { env });
  expect(await refusal(publish({ PATH: "/nonexistent" }))).toMatch(/needs Node.js 22.*has none/);
  const [cloudflare, env] = [new Cloudflare(world, sites), { CLOUDFLARE_API_TOKEN: TOKEN, CLAUDECODE: "1" }];
  expect(await refusal(publish({}))).toMatch(/not logged in.*CLOUDFLARE_API_TOKEN/);
  expect(await refusal(publish({ CLOUDFLARE_API_TOKEN: "wrong" }))).toMatch(/Invalid access token/);
  cloudflare.projects.push({ name: "blog", subdomain: "blog.pages.dev" });
  sites.set("blog.pages.dev", (_, response) => response.end("<title>My blog</title>"));
  expect(await refusal(publish(env, "--project", "blog"))).toMatch(/holds another site/);
  cloudflare.accounts.push({ id: "b".repeat(32), name: "Work" });
  expect(await refusal(publish(env))).toMatch(/CLOUDFLARE_ACCOUNT_ID.*Ana.*Work/s);
  expect([cloudflare.deployments, (await host.status()).web_url]).toEqual([[], null]);

  // wrangler would send the last commit's message from a repository of dotfiles.
  const identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"];
  execFileSync("git", ["init", "-q", world.dir], { env: world.env });
  execFileSync("git", [...identity, "-C", world.dir, "commit", "--allow-empty", "-qm", "Private"], { env: world.env });
  const [published] = await publish({ ...env, CLOUDFLARE_ACCOUNT_ID: "a".repeat(32) }).all();
  expect(published.web_url).toBe("https://wicket-4x2.pages.dev/");
  expect((await host.offer()).link).toMatch(/^https:..wicket-4x2.pages.dev\/#c=/);
  expect(await publish(env).all()).toEqual([published]);
  expect([cloudflare.projects.length, cloudflare.deployments.length, new Set(cloudflare.deployments).size]).toEqual([
    3, 26, 13,
  ]);
  expect(readdirSync(join(world.dir, "laptop")).filter((name) => name.startsWith("publish-"))).toEqual([]);
  expect(await doctor(host)).toMatchObject({ exit: "0", "app-origins": expect.stringMatching(/^ok: All 12/) });

  const origin = "app-07.wicket-apps-4x2.pages.dev";
  sites.set(origin, (_, response) =>
    response.setHeader("content-security-policy", "default-src 'none'").end("steal()"),
  );
  expect((await doctor(host))["web-app"]).toMatch(/^fault.*has been changed: https:..app-07/);
});

/** Serves the branch of a bare repository as a forge's pages do. */
function pages(world: World, repository: string, branch: string): Site {
  return (request, response) => {
    const name = request.url === "/" ? "index.html" : request.url?.slice(1);
    try {
      const options = { env: world.env, stdio: "pipe", maxBuffer: 1 << 24 } as const;
      response.end(execFileSync("git", ["-C", repository, "show", `${branch}:${name}`], options));
    } catch {
      response.writeHead(404).end();
    }
  };
}

test.for([
  { forge: "github.com", api: "api.github.com", root: "ana.github.io", site: "ana.github.io", branch: "gh-pages" },
  { forge: "codeberg.org", api: "codeberg.org", root: "pages", site: "ana.codeberg.page", branch: "pages" },
])("$forge: only an origin that no other page shares is used", async ({ forge, api, root, site, branch }) => {
  const { world, sites, host } = await newHost();
  write(join(world.env.HOME, ".gitconfig"), `[url "${world.dir}/forge/"]\ninsteadOf = git@${forge}:\n`);
  const git = (name: string, ...args: string[]) =>
    execFileSync("git", args, { cwd: world.folder(`forge/ana/${name}.git`), env: world.env, encoding: "utf8" });
  for (const name of [root, "site"]) git(name, "init", "-q", "--bare");
  sites.set(site, pages(world, world.folder(`forge/ana/${root}.git`), branch));
  sites.set("wicket.example.com", pages(world, world.folder("forge/ana/site.git"), branch));
  const publish = (name: string, ...flags: string[]) =>
    host.run(["web", "publish", "--git", `git@${forge}:ana/${name}.git`, ...flags]);
  const listing = (...names: string[]) =>
    sites.set(api, ({ url, headers }, response) => {
      expect([url, headers["user-agent"]]).toEqual([expect.stringContaining("/users/ana/repos"), "wicket"]);
      response.end(JSON.stringify(names.map((name) => ({ name }))));
    });

  expect(await refusal(publish(root))).toMatch(/Cannot ask.*nothing was published/);
  listing(root, "blog");
  expect(await refusal(publish(root))).toMatch(/such as blog.*phone's key.*organisation/);
  expect(await refusal(publish(root, "--url", "https://wicket.example.com"))).toMatch(/such as blog/);
  expect(await refusal(publish("site"))).toMatch(/beside ana's other pages/);
  expect(await refusal(host.run(["init", "--web-url", `https://${site}/site/`]))).toMatch(/phone's key/);
  expect(git(root, "branch") + git("site", "branch")).toBe("");

  await publish("site", "--url", "https://wicket.example.com").all();
  if (forge === "github.com") expect(git("site", "show", `${branch}:CNAME`)).toBe("wicket.example.com");
  listing(root);
  expect(await publish(root).all()).toEqual([{ web_url: `https://${site}/`, app_origins: [] }]);
  await host.run(["web", "publish"]).all();
  expect(git(root, "log", "--format=%an", branch)).toBe("wicket\nwicket\n");
});

test("with --app-domain, the relay's own copy opens mini apps", async () => {
  const { sites, world, host } = await newHost(["--app-domain", "apps.example.com"], ["--web-from-relay"]);
  sites.set("*.apps.example.com", world.relayUrl);
  await host.run(["app", "deploy", "shopping", SHOPPING_LIST, "--yes"]).all();
  const phone = await realPhone();
  await pairByLink(phone, (await host.offer()).link);
  await button(phone, "Apps").tap();
  await button(phone, "Shopping list").tap();
  await addItem(phone, "Lemons");
  await sees(inApp(phone).getByRole("listitem"), "Lemons");
  expect(phone.frames().map((frame) => frame.url())).toContain("https://app-01.apps.example.com/wicket-boot.html");
});
