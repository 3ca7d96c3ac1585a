import {
  appendFileSync,
  chmodSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { button, newPhone, pairByLink } from "../support/browser";
import { doctor } from "../support/doctor";
import { onPath } from "../support/process";
import { standIn, systemctl } from "../support/proxies";
import { serveExportedApp } from "../support/servers";
import { Host, WICKET, World } from "../support/world";

const says = (pattern: RegExp) => expect.stringMatching(pattern);

test("setup leads from a pasted line to an answered prompt, and then has nothing left to do", async () => {
  const world = new World();
  const [host, flags] = [new Host(world, "laptop"), await world.routeFlags(["relay"])];
  systemctl(world);
  standIn(world, "claude", "exit 1");
  standIn(world, "codex", "exit 1");
  standIn(world, "gemini", "exit 1");
  const run = (...answers: string[]) =>
    world.spawn(WICKET, ["setup", "--home", join(world.dir, "laptop")], { input: `${answers.join("\n")}\n` });
  const [, address = "", ...invite] = flags;
  const route = ["what?", "relay", `  wicket init --relay URL ${invite.join(" ")}`, "127.0.0.1:1", address];
  const [awake, service, claude, codex, pair, words, notifications] = ["", "", "gu", "n", "", "y", "skip"];
  // A phone cannot answer its prompts, so the first answer is not taken.
  const gemini = ["ask", "guard"];
  const setup = run(
    "Study",
    ...route,
    awake,
    service,
    "maybe",
    claude,
    codex,
    ...gemini,
    pair,
    words,
    notifications,
    "",
    "",
  );
  await expect.poll(() => setup.stdout + setup.stderr).toMatch(/#c=/);
  const page = await newPhone();
  await pairByLink(page, /http\S+#c=\S+/.exec(setup.stdout)?.[0] ?? "");
  await button(page, "Yes").tap();
  expect([await setup.exit, setup.stdout, setup.stderr]).toEqual([
    0,
    says(/Allowed by Pixel.*That is all\. /s),
    says(/has no address.*lacks the relay's address/s),
  ]);
  expect(readFileSync(join(world.dir, "laptop/config.toml"), "utf8")).toMatch(/"Study".*keep_awake_minutes = 480/s);
  expect(readFileSync(join(world.env.HOME, ".claude/settings.json"), "utf8")).toContain("--guard");
  expect(await doctor(host)).toMatchObject({
    exit: "0",
    daemon: says(/^ok/),
    claude: says(/^ok/),
    codex: says(/^warning.*wicket connect codex/),
    gemini: says(/^ok/),
    recovery: says(/^ok/),
    push: says(/^warning/),
  });
  const again = run("n", "n");
  expect([await again.exit, again.stdout]).toEqual([
    0,
    says(/It uses.*Claude Code is connected.*Paired: 1.*have a recovery/s),
  ]);
});

test("setup takes the relay's copy only after a typed yes, and revokes a device that shows other words", async () => {
  const world = new World();
  await world.startRelay();
  const flags = await world.routeFlags(["relay"], world.relayUrl.replace("127.0.0.1", "0.0.0.0"));
  const host = new Host(world, "laptop");
  const setup = world.spawn(WICKET, ["setup", "--home", join(world.dir, "laptop")], { interactive: true });
  const web = ["address", "http://127.0.0.1:1", "relay", "", "relay", "yes"];
  setup.child.stdin.write(`${["", `wicket init ${flags.join(" ")}`, ...web, "n", "n", "y"].join("\n")}\n`);
  await expect.poll(() => setup.stdout + setup.stderr).toMatch(/#c=/);
  expect(setup.stderr).toMatch(/cannot be loaded.*will not serve/s);
  await world.wicket("thief", ["phone", "pair", /http\S+#c=\S+/.exec(setup.stdout)?.[0] ?? ""]).all();
  // Enter alone does not confirm the words.
  setup.child.stdin.end("\nn\nn\n");
  expect([await setup.exit, setup.stdout]).toEqual([0, says(/approve any command.*now revoked.*To pair a phone/s)]);
  expect(await host.run(["devices", "--all"]).all()).toMatchObject([{ state: "revoked" }]);

  await host.up();
  await world.wicket("guest", ["phone", "pair", (await host.offerGuest("Grandma")).link]).all();
  const again = world.spawn(WICKET, ["setup", "--home", join(world.dir, "laptop")], { input: "n\n" });
  expect([await again.exit, again.stderr]).toEqual([0, says(/Pair a phone now/)]);
});

test("without a service manager, setup lends a daemon and says so", async () => {
  const world = new World();
  await world.startIrohRelay();
  standIn(world, "systemctl", "echo 'Failed to connect to bus' >&2; exit 1");
  const home = ["--home", join(world.dir, "laptop")];
  const setup = world.spawn(WICKET, ["setup", ...home], { input: `\niroh\n${world.irohUrl}\nlater\nn\ny\n` });
  expect([await setup.exit, setup.stderr, setup.stdout]).toEqual([
    0,
    says(/failed: Failed to connect to bus/),
    says(/daemon stops now/),
  ]);
  expect(readdirSync(join(world.env.HOME, ".config/systemd/user"))).toEqual([]);
  expect(await doctor(new Host(world, "laptop"))).toMatchObject({
    exit: "1",
    daemon: says(/^fault.*service install/),
    iroh: says(/^ok/),
  });
  const cutShort = world.spawn(WICKET, ["setup", ...home]);
  expect([await cutShort.exit, cutShort.stderr]).toEqual([1, says(/input has ended/)]);
});

test("the service starts, stops and goes, with the shell's proxy, and leaves another's file alone", async () => {
  const world = new World();
  const [host, { unit, orders }] = [await world.host(), systemctl(world)];
  const refusal = async (...args: string[]) => {
    const running = host.run(["service", ...args]);
    return (await running.exit) === 1 && running.stderr;
  };
  expect(await refusal("install")).toMatch(/already running/);
  expect(await refusal("stop")).toMatch(/no such service/);
  await host.daemon?.stop();
  await host.run(["service", "install"], { env: { HTTPS_PROXY: "http://ana:p%40ss@proxy:3128" } }).all();
  expect(await host.status()).toMatchObject({ running: true });
  expect([statSync(unit).mode & 0o077, readFileSync(unit, "utf8")]).toEqual([
    0,
    says(/"HTTPS_PROXY=http:..ana:p%%40ss@proxy:3128"/),
  ]);
  for (const [order, running] of [
    ["stop", false],
    ["start", true],
    ["uninstall", false],
  ] as const) {
    await host.run(["service", order]).all();
    await expect.poll(() => host.status()).toMatchObject({ running });
  }
  expect([existsSync(unit), orders().slice(0, 3)]).toEqual([
    false,
    ["--user daemon-reload", "--user enable wicket.service", "--user restart wicket.service"],
  ]);
  writeFileSync(unit, "[Unit]\n");
  for (const order of ["install", "uninstall"]) expect(await refusal(order)).toMatch(/did not write/);
  expect(await refusal("install", "relay", "--print", "systemd", "--", "--domian", "x")).toMatch(
    /would not start.*--domian/,
  );
});

test("systemd and a plist reader take an odd path as one word", async () => {
  const world = new World();
  const odd = `a "b" $c %h \\ <&>`;
  const print = async (...args: string[]) => (await world.wicket(odd, ["service", "install", ...args]).all())[0].text;
  const parse = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";
  const [plist] = await world
    .spawn(onPath("python3"), ["-c", parse], { input: await print("--print", "launchd") })
    .all();
  expect(plist).toMatchObject({ ProgramArguments: [WICKET, "up", "--home", join(world.dir, odd)], KeepAlive: true });

  for (const [args, command] of [
    [["--print", "systemd"], `up --home "${world.dir}/a \\"b\\" \\$c %h \\\\ <&>"`],
    [
      ["relay", "--print", "systemd", "--", "--domain", "r.example"],
      "relay serve --data /var/lib/wicket-relay --domain r.example",
    ],
  ] as const) {
    writeFileSync(join(world.dir, "a.service"), await print(...args));
    const verify = (env = {}) =>
      world.spawn(onPath("systemd-analyze"), ["verify", join(world.dir, "a.service")], { env });
    const [quiet, told] = [verify(), verify({ SYSTEMD_LOG_LEVEL: "debug" })];
    expect([await quiet.exit, quiet.stderr, await told.exit]).toEqual([0, expect.not.stringContaining("a.service"), 0]);
    expect(told.stdout).toContain(`Command Line: ${WICKET} ${command}\n`);
  }
});

test("the doctor names each broken link", async () => {
  const world = new World();
  expect(await doctor(new Host(world, "nobody"))).toEqual({ exit: "1", home: says(/^fault.*wicket setup/) });
  const host = await world.host({ webUrl: await serveExportedApp(world) });
  await host.pairNative();
  for (const agent of ["claude", "codex", "copilot", "opencode"]) await host.run(["connect", agent]).all();
  const asks = says(/^ok.*asks this computer/);
  expect(await doctor(host)).toMatchObject({
    exit: "0",
    claude: asks,
    codex: says(/^warning.*trust/),
    copilot: asks,
    opencode: says(/^warning.*without asking/),
    "web-app": says(/^ok/),
    "web-server": says(/^ok: No relay/),
    "app-origins": says(/^warning/),
  });

  for (const agent of ["codex", "opencode"]) await world.wicket("laptop2", ["connect", agent]).all();
  const settings = join(world.env.HOME, ".claude/settings.json");
  writeFileSync(settings, readFileSync(settings, "utf8").replace("{", '{"disableAllHooks": true,'));
  appendFileSync(join(world.dir, "static/app/app.js"), "steal()");
  rmSync(join(world.dir, "static/app/worker.js"));
  chmodSync(join(world.dir, "laptop"), 0o755);
  const data = ["--data", join(world.dir, "relay")];
  await host.run(["relay", "remove", (await host.run(["relay", "hosts", ...data]).next()).id, ...data]).all();
  await expect.poll(async () => (await host.status()).problem).toMatch(/invite/);
  expect(await doctor(host)).toMatchObject({
    exit: "1",
    home: says(/^fault.*chmod 700/),
    daemon: says(/^fault/),
    admission: says(/^fault.*wicket relay invite/),
    "web-app": says(/^fault.*changed: app.js, worker.js\./),
    claude: says(/^fault.*disableAllHooks/),
    codex: says(/^warning.*another home/),
    opencode: says(/^warning.*another home/),
  });
});

test("the computer is kept awake while the owner is away and a run is live, for a limited time", async () => {
  const world = new World();
  const [host, held, clock] = [await world.host(), join(world.dir, "held"), join(world.dir, "clock")];
  standIn(world, "systemd-inhibit", `echo "$1" > ${held}; shift 3; "$@"; rm ${held}`);
  await host.pairNative();
  await host.daemon?.stop();
  await host.run(["init", "--keep-awake", "10"]).all();
  writeFileSync(clock, "+0");
  await host.up({ LD_PRELOAD: world.clockAhead(0).LD_PRELOAD, FAKETIME_TIMESTAMP_FILE: clock, FAKETIME_NO_CACHE: "1" });
  const until = (isHeld: boolean) => expect.poll(() => existsSync(held)).toBe(isHeld);
  await host.run(["away"]).all();
  const ask = host.ask("one");
  await until(true);
  await ask.stop();
  await until(false);
  host.ask("two");
  await until(true);
  await host.run(["back"]).all();
  await until(false);
  await host.run(["away"]).all();
  await until(true);
  writeFileSync(`${clock}.new`, "+601");
  renameSync(`${clock}.new`, clock);
  await until(false);
  expect(await host.status()).toMatchObject({ away: true, prompts: 1 });
});

test("bash completes commands, and each command has a man page", async () => {
  const world = new World();
  const complete = `source <("$0" completions bash); COMP_WORDS=(wicket relay inv); COMP_CWORD=2; _wicket wicket inv relay; echo "\${COMPREPLY[*]}"`;
  const bash = world.spawn(onPath("bash"), ["-c", complete, WICKET]);
  expect([await bash.exit, bash.stdout]).toEqual([0, "invite invites\n"]);
  await world.wicket("none", ["man", "pages"]).all();
  expect(readFileSync(join(world.project, "pages/wicket-relay-serve.1"), "utf8")).toContain("\\-\\-trusted\\-proxy");
});
