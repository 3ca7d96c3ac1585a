import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addItem, button, inApp, pairedPhone, sees } from "../../support/browser";
import { HostileRelay, ON_DATA, SEEDS } from "../../support/hostile-relay";
import { Follower, messageBox, openRun, words } from "../../support/web/follower";
import { type Host, ROOT, SHOPPING_LIST, World } from "../../support/world";

const LONG_WAIT = { timeout: 180_000 };
const MIN_ROUNDS = 3;
const CHANGES_IN_A_BATCH = 8;

/** Things that a person has tried, in order. */
class Attempts {
  readonly #confirmed = new Map<string, boolean>();

  constructor(private readonly kind: string) {}

  /** Tries until enough were confirmed, each time with new words. */
  async make(attempt: (words: string) => Promise<boolean>) {
    // The attempts are not counted, since a hundred can fail while the relay has cut the host off.
    const began = performance.now();
    while (this.#count < MIN_ROUNDS) {
      expect(performance.now() - began, `${this} are confirmed`).toBeLessThan(LONG_WAIT.timeout);
      const text = `planted-${this.kind}-${this.#confirmed.size}`;
      this.#confirmed.set(text, await attempt(text));
    }
  }

  /** What was confirmed has happened exactly once, the rest at most once, and nothing else or out of order. */
  check(happened: string[]) {
    const expected = [...this.#confirmed].filter(([text, isConfirmed]) => isConfirmed || happened.includes(text));
    expect(happened.filter((text) => text.includes(this.kind))).toEqual(expected.map(([text]) => text));
  }

  toString() {
    return `${this.kind} ${this.#count}/${this.#confirmed.size}`;
  }

  get #count() {
    return [...this.#confirmed.values()].filter(Boolean).length;
  }
}

async function behindHostileRelay(seed: string) {
  const world = new World();
  await world.startRelay();
  const relay = await HostileRelay.start(world.relayUrl, seed);
  const host = await world.host({ relay: relay.url, webUrl: world.relayUrl });
  const [page, native] = [await pairedPhone(host), await host.pairNative()];
  /** Ends the tricks, and checks that the relay has learnt nothing. */
  function finish(...attempts: Attempts[]) {
    relay.isHostile = false;
    expect(Buffer.concat(relay.seen).includes("planted")).toBe(false);
    expect(relay.told.filter((said) => said !== '{"kind":"refused","reason":"unknown"}')).toEqual([]);
    const tricks = [...relay.used.values()].reduce((sum, count) => sum + count);
    process.stdout.write(`Seed ${seed}: ${attempts.join(", ")}; ${relay.seen.length} frames, ${tricks} tricks\n`);
  }
  const hasTriedAll = () => ON_DATA.every((trick) => relay.used.has(trick));
  return { world, relay, host, page, native, finish, hasTriedAll };
}

const linesOf = (file: string) => (existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : []);

async function allowStarts(host: Host) {
  const tools = host.world.folder("tools/bin");
  cpSync(join(ROOT, "tests/agents/stub-claude.py"), join(tools, "claude"));
  // This agent never calls its API, so any server will do.
  const env = {
    PATH: `${tools}:/usr/bin:/bin`,
    ANTHROPIC_BASE_URL: host.world.relayUrl,
    ANTHROPIC_API_KEY: "planted",
  };
  await host.run(["project", "open", "--agent", "claude"], { env }).all();
  await host.run(["devices", "rights", "Tablet", "all,start"]).all();
}

test.for(SEEDS)(
  "it loses, doubles and reorders no entry, message or start, with seed %s",
  { timeout: 400_000 },
  async (seed) => {
    const { world, relay, host, page, native, finish, hasTriedAll } = await behindHostileRelay(seed);
    await allowStarts(host);
    const follower = await Follower.start(host, "planted request");
    const [{ id: run }] = await host.run(["runs"]).all();
    await openRun(page, "planted request");
    const reader = native("log", run, "--follow");
    await reader.next();

    relay.isHostile = true;
    const [taken, said] = [[] as string[], [] as string[]];
    async function reply() {
      for (let message = await follower.take(); message; message = await follower.take()) {
        taken.push(message.text);
        await follower.settle(message.id);
      }
      said.push(`planted words ${said.length}.`);
      await follower.append(words(`w${said.length}`, said.at(-1) ?? ""));
    }
    const [typed, sent, starts] = [new Attempts("typed"), new Attempts("sent"), new Attempts("task")];
    const type = async (text: string) => {
      await messageBox(page).fill(text);
      // A cut can disable the button just as it is tapped. The words then stay in the box.
      const tapSend = async () => {
        await button(page, "Send message").tap(LONG_WAIT);
        return messageBox(page).inputValue();
      };
      await expect.poll(tapSend, LONG_WAIT).toBe("");
      const state = page.locator(".from-user", { hasText: text }).filter({ hasText: /Queued|Delivered/ });
      const insist = async () => {
        await button(page, "Send again").tap({ timeout: 200 }).catch(String);
        return state.count();
      };
      await expect.poll(insist, LONG_WAIT).toBe(1);
      return true;
    };
    const send = async (text: string) => (await native("send", run, text, "--wait", "1ms").exit) === 0;
    const start = async (task: string) => (await native("start", `Do ${task}`).exit) === 0;
    let isDone = false;
    const progress = () => (isDone && hasTriedAll() ? "done" : `${[typed, sent, starts]}; ${[...relay.used.keys()]}`);
    await Promise.all([
      Promise.all([typed.make(type), sent.make(send), starts.make(start)]).finally(() => (isDone = true)),
      expect.poll(() => reply().then(progress), { ...LONG_WAIT, interval: 2000 }).toBe("done"),
    ]);

    // Both clients must catch up while the tricks go on.
    await sees(page, said.at(-1) ?? "", LONG_WAIT.timeout);
    await expect.poll(() => reader.stdout, LONG_WAIT).toContain(said.at(-1));
    finish(typed, sent, starts);
    const wordsIn = (text: string) => text.match(/planted words \d+\./g) ?? [];
    expect(wordsIn(reader.stdout)).toEqual(said);
    const shown = wordsIn(await page.getByRole("main", { name: "Conversation" }).innerText());
    // Rows that are far out of view are not drawn.
    expect(shown).toEqual(said.slice(-shown.length));

    await reply();
    typed.check(taken);
    sent.check(taken);
    expect(taken.filter((text) => !/^planted-(typed|sent)-\d+$/.test(text))).toEqual([]);
    writeFileSync(join(world.project, "end"), "");
    await expect.poll(() => readdirSync(join(world.dir, host.name, "launches"))).toEqual([]);
    // Agents that were started at nearly the same time may begin in either order.
    const tasks: string[] = linesOf(join(world.project, "started")).map((line) => JSON.parse(line).slice(3));
    starts.check(tasks.sort((one, other) => one.localeCompare(other, "en", { numeric: true })));
  },
);

test.for(SEEDS)(
  "it loses, doubles and reorders no offline change or request to a server, with seed %s",
  { timeout: 400_000 },
  async (seed) => {
    const { world, relay, host, page, native, finish, hasTriedAll } = await behindHostileRelay(seed);
    const probe = world.folder("probe");
    cpSync(join(ROOT, "tests/apps/stock/probe.py"), join(probe, "server.py"));
    writeFileSync(join(probe, "app.toml"), "[server]\ncommand = ['python3', 'server.py']\n");
    writeFileSync(join(probe, "version.txt"), "1");
    await host.run(["app", "deploy", "probe", probe, "--yes"]).all();
    await host.run(["app", "deploy", "list", SHOPPING_LIST, "--yes"]).all();
    await button(page, "Apps").tap();
    await button(page, "Shopping list").tap();
    await addItem(page, "Milk");
    await sees(inApp(page), "Milk");
    // Unlike the list's own items, these have no ids, so one that was applied twice would be there twice.
    const change = (text: string) =>
      inApp(page).evaluate(async (_, add) => {
        const response = await fetch("/.wicket/data/plain", { method: "POST", body: JSON.stringify({ add }) });
        return response.ok;
      }, text);
    const onHost = (): string[] => {
      const file = join(world.dir, host.name, "apps/data/list.json");
      return JSON.parse(readFileSync(file, "utf8")).values.plain ?? [];
    };

    // A request takes so many frames that hardly any would get through otherwise.
    relay.framesPerTrick = 30;
    relay.isHostile = true;
    const [changes, requests] = [[] as string[], new Attempts("request")];
    const request = async (text: string) => (await native("get", "probe", `/append?text=${text}`).exit) === 0;
    const edit = async () => {
      // In batches, since a phone that is cut off takes changes far faster than this relay lets them through.
      do {
        for (let count = 0; count < CHANGES_IN_A_BATCH; count++) {
          changes.push(`planted-change-${changes.length}`);
          expect(await change(changes.at(-1) ?? "")).toBe(true);
        }
        await expect.poll(onHost, LONG_WAIT).toContain(changes.at(-1));
      } while (!hasTriedAll());
    };
    await Promise.all([requests.make(request), edit()]);
    finish(requests);

    expect(onHost()).toEqual(changes);
    const shown = () => inApp(page).evaluate(async () => (await fetch("/.wicket/data/plain")).json());
    await expect.poll(shown).toEqual(changes);
    const appended = native("get", "probe", "/read?path=appended");
    await appended.exit;
    requests.check(appended.stdout.split("\n"));
    process.stdout.write(`Seed ${seed}: ${changes.length} changes\n`);
  },
);
