/** A script that was written for the released version, run with both. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { agentRun } from "../support/browser";
import type { Running } from "../support/process";
import { Host } from "../support/world";
import { MixedWorld, type Version } from "./support/mixed-world";
import { nextPrompt } from "./support/steps";

test("every released command has all of its flags", async () => {
  const [released, current] = [new MixedWorld("released"), new MixedWorld("current")];
  const help = async (world: MixedWorld, command: string[]) => {
    const running = world.wicket("none", ["help", ...command]);
    expect(await running.exit, command.join(" ")).toBe(0);
    return running.stdout;
  };
  const flagsIn = (text: string) => [...text.matchAll(/^ {2,6}(-\w, )?--[\w-]+/gm)].map(([flags]) => flags.trim());
  const commands: string[][] = [[]];
  for (const command of commands) {
    const [then, now] = await Promise.all([help(released, command), help(current, command)]);
    const kept = flagsIn(now).flatMap((flags) => flags.split(", "));
    const lost = flagsIn(then).flatMap((flags) => flags.split(", ").filter((flag) => !kept.includes(flag)));
    expect.soft(lost, command.join(" ")).toEqual([]);
    const listed = /^Commands:\n((?: .*\n)+)/m.exec(then)?.[1] ?? "";
    for (const [, name = ""] of listed.matchAll(/^ {2}(\S+)/gm)) if (name !== "help") commands.push([...command, name]);
  }
  expect(commands.length).toBeGreaterThan(70);
});

test("each command keeps its exit code, and the names and types of its JSON fields", async () => {
  const [then, now] = await Promise.all([runScript("released"), runScript("current")]);
  for (const [command, { code, fields }] of then) {
    const lost = fields.filter((field) => !now.get(command)?.fields.includes(field));
    expect.soft({ code: now.get(command)?.code, lost }, command).toEqual({ code, lost: [] });
  }
  expect([...then.values()].filter(({ code }) => code === 0).length).toBeGreaterThan(70);
});

async function runScript(version: Version) {
  const world = new MixedWorld(version);
  const results = new Map<string, { code: number | null; fields: string[] }>();
  const note = async (name: string, running: Running) => {
    const code = await running.exit;
    const lines = running.stdout.split("\n").filter((line) => line.startsWith("{"));
    const fields = [...new Set(lines.flatMap((line) => fieldsOf(JSON.parse(line))))];
    results.set(`${results.size + 1}. ${name}`, { code, fields });
  };
  /** One command a line. A word has no spaces, so `+` stands for one. */
  const script = async (home: string, lines: string) => {
    for (const line of lines.trim().split(/\n */)) {
      const args = line.split(" ").map((word) => word.replaceAll("+", " "));
      await note(line, world.wicket(home, args));
    }
  };

  const [laptop, server] = [await world.host(), await world.host({ name: "server" })];
  await note("init", new Host(world, "third").run(["init", "--name", "third", ...(await world.routeFlags(["relay"]))]));
  const desk = laptop.run(["link"]);
  await note("link join", server.run(["link", "join", (await desk.next()).link]));
  await note("link", desk);
  for (const [name, flags] of [
    ["Tablet", ["--fleet", "laptop/default", "--fleet", "server/default"]],
    ["Lost", ["--fleet", "laptop/default"]],
    ["iPad", ["--guest", "Grandma"]],
  ] as const) {
    const pairing = laptop.run(["pair", ...flags]);
    await note("phone pair", world.wicket(name, ["phone", "pair", (await pairing.next()).link, "--name", name]));
    await note("pair", pairing);
  }

  const tablet = (...args: string[]) => world.wicket("Tablet", ["phone", ...args]);
  const run = agentRun(laptop);
  await run.begin("Mend the tests");
  for (const [ask, answer] of [
    [() => laptop.ask("make docs && rm -r build"), "allow"],
    [() => laptop.run(["ask", "--question", "Deploy?", "--agent", "cron"]), "deny"],
    [() => run.ask("Bash", { command: "npm test" }), "always"],
    [() => run.ask("Bash", { command: "make" }), "stop"],
  ] as const) {
    const asker = ask();
    const { id } = await nextPrompt(tablet);
    await note("phone prompts", tablet("prompts"));
    await note(`phone answer ${answer}`, tablet("answer", id, answer));
    await note("the asker", asker);
  }
  await run.begin("Go on");
  await note("phone stop", tablet("stop", (await tablet("runs").next()).id));
  writeFileSync(join(world.folder("project/notes"), "index.html"), "<p>Notes");
  writeFileSync(join(world.project, "passphrase"), "correct horse battery");

  await script("laptop", HOST_SCRIPT);
  await script("Tablet", PHONE_SCRIPT);
  await script("laptop", CLOSING_SCRIPT);
  await script("restored", "status\nrestore laptop.age --passphrase-file passphrase");
  return results;
}

/** Such as `routes[].kind: string`. A null or an empty list says nothing of the type that it stands in for. */
function fieldsOf(value: unknown, path = ""): string[] {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => fieldsOf(item, `${path}[]`))];
  if (value === null) return [path];
  if (typeof value !== "object") return [path, `${path}: ${typeof value}`];
  return [path, ...Object.entries(value).flatMap(([name, field]) => fieldsOf(field, `${path}.${name}`))];
}

const HOST_SCRIPT = `
  ask --command make --timeout 1s
  ask --command make --fleet missing
  ask
  devices --all
  renew Tablet
  rename Lost Stolen
  renew Nobody
  notify add --fleet default --delay 600 -- true
  notify
  notify list
  notify test
  notify trust https://push.example
  notify distrust https://push.example
  notify remove 1
  passkey
  passkey list
  passkey require flagged --device Stolen
  passkey enrol Stolen
  recovery
  link list
  fleet add shop notes
  fleet confine shop ../socket
  fleet list
  fleet confine shop --off
  fleet rotate shop --wait
  fleet remove shop
  app deploy notes notes --yes
  app share notes Grandma --interact
  app list
  people
  people list
  connect claude --guard --deadline 1h
  disconnect claude
  connect codex
  disconnect codex
  connect opencode
  disconnect opencode
  away
  back
  policy add allow Bash(make+docs) --fleet default
  policy
  policy list
  policy remove Bash(make+docs) --fleet default
  policy remove Bash(never+added)
  policy check --command npm+test+&&+ls
  policy check --command curl+https://get.example+|+sh
  policy check --read .env
  policy check --edit notes/index.html
  policy check --fetch https://docs.example/
  policy check --tool mcp__docs__search
  policy suggest
  policy defaults
  audit
  audit --fleet default --by Tablet --kind allow --search docs --since 7d --last 5
  audit verify
  status
  doctor
  backup laptop.age --passphrase-file passphrase
  backup laptop.age --passphrase-file passphrase
  service install --print systemd
  service install relay --print launchd -- --data ../relay
  relay invite --data ../relay --name spare
  relay invites --data ../relay
  relay withdraw spare --data ../relay
  relay hosts --data ../relay
  web export site
  man pages
  no-such-command`;

const PHONE_SCRIPT = `
  phone status
  phone runs
  phone away
  phone back
  phone history
  phone apps
  phone get notes
  phone get notes /missing.png
  phone devices
  phone answer 00010203-0405-4607-8809-0a0b0c0d0e0f allow
  phone revoke Stolen --wait`;

const CLOSING_SCRIPT = `
  app unshare notes Grandma
  app remove notes --data
  people remove Grandma --wait
  revoke Tablet --fleet laptop/default --remove-rules --wait
  revoke --all --wait
  link remove server --yes
  relay remove third --data ../relay`;
