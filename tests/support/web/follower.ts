/** A run's follower that a test drives by hand, through the real `ask` socket. */

import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import type { Changes, Item, Request, Steering } from "../../../phone/web/src/generated/protocol";
import { agentRun, button } from "../browser";
import type { Host } from "../world";

export const AS_USER: Steering = { arrives: "any_time", as_user: true, takes_images: true };

export type LogItem = Item & { subagent?: string };

export class Follower {
  /** The run's hooks, for its prompts. */
  readonly hooks: ReturnType<typeof agentRun>;
  /** What it answers when the changes are asked for. */
  changes: Changes = { files: [], commits: [], more_files: 0, more_commits: 0, hidden_files: 0, problem: null };
  readonly #source: object;
  #orders?: Socket;
  #batches = 0;

  /** Begins a run with this request, in a folder of the world. */
  static async start(host: Host, request: string, { folder = "shop", steering = AS_USER, launch = "" } = {}) {
    const follower = new Follower(host, host.world.folder(folder), launch || null);
    await follower.report({ TurnBegan: request });
    await follower.attach(steering);
    await follower.append({ kind: "request", text: request });
    return follower;
  }

  private constructor(
    private readonly host: Host,
    readonly folder: string,
    launch: string | null,
  ) {
    const run = crypto.randomUUID();
    this.hooks = agentRun(host, "claude", folder, run);
    this.#source = { agent: "Claude Code", folder, project: folder, branch: "free-shipping", thread: { run }, launch };
    onTestFinished(() => this.detach());
  }

  async attach(steering = AS_USER) {
    const { socket, next } = this.#call({ Follow: [this.#source, { Attach: [ID, steering] }] });
    this.#orders = socket;
    expect(await next()).toHaveProperty("Attached");
    const obey = async () => {
      for (;;) {
        const { ReadChanges: order } = await next();
        if (order) await this.#follow({ SetChanges: [ID, order, this.changes] });
      }
    };
    // It ends with the connection.
    obey().catch(() => undefined);
  }

  detach() {
    this.#orders?.destroy();
  }

  report(event: object | string) {
    return this.#call({ Report: { source: this.#source, event } }).next();
  }

  /** Raises a prompt in the run, with whatever details. It waits until the test ends. */
  async ask(request: Request) {
    await this.#call({ Ask: { source: this.#source, request, mode: "BesideDialog" } }).next();
  }

  async append(...items: LogItem[]) {
    for (let start = 0; start < items.length; start += BATCH) {
      const events = items.slice(start, start + BATCH).map(({ subagent, ...item }) => ({ subagent, item }));
      expect(await this.#follow({ Append: [ID, { number: ++this.#batches, events, cursor: {} }] })).toBe(true);
    }
  }

  steer(steering: Partial<Steering>) {
    return this.#follow({ SetSteering: [ID, { ...AS_USER, ...steering }] });
  }

  /** The oldest queued message, or null. */
  take(): Promise<{ id: string; text: string; image: { media_type: string; base64: string } | null } | null> {
    return this.#follow("TakeMessage");
  }

  /** Waits for a message, and says that it was delivered or, with a reason, that it failed. */
  async settleNext(failure?: string) {
    let message = await this.take();
    await expect.poll(async () => (message ??= await this.take())).not.toBeNull();
    await this.settle(message?.id, failure);
    return message;
  }

  settle(id?: string, failure?: string) {
    return this.#follow({ Settle: [id, failure ? { Failed: failure } : "Delivered"] });
  }

  #follow(request: object | string) {
    return this.#call({ Follow: [this.#source, request] }).next();
  }

  #call(submission: object) {
    const socket = connect(join(this.host.world.dir, this.host.name, "ask.sock"));
    const reader = createInterface({ input: socket }).on("error", () => reader.close());
    const lines = reader[Symbol.asyncIterator]();
    socket.on("close", () => reader.close()).write(`${JSON.stringify(submission)}\n`);
    const next = async () => {
      const { value = "the daemon hung up" } = await lines.next();
      if (!value.startsWith('{"Ok"')) throw new Error(value);
      return JSON.parse(value).Ok;
    };
    return { socket, next };
  }
}

export function words(id: string, text: string): Item {
  return { kind: "words", id, text };
}

/** A command and its result. */
export function command(id: string, text: string, output = "", exit_code = 0): Item[] {
  return [
    { kind: "call", id, tool: "Bash", action: { kind: "command", command: text }, cut: 0 },
    { kind: "result", call: id, output, exit_code, failed: exit_code !== 0, cut: 0 },
  ];
}

/** As many entries of a run's usual kinds. Each step has five, and its words begin with "Step N". */
export function steps(count: number, from = 0): Item[] {
  const diff = "@@ -1,3 +1,3 @@\n // total\n-  return sum + SHIPPING;\n+  return sum + TAX;\n }\n";
  return Array.from({ length: count / 5 }, (_, index): Item[] => {
    const step = from + index;
    const action = { kind: "edit", path: "src/cart.js", creates: false, diff } as const;
    return [
      words(`text ${step}`, `Step ${step}: I will run the **checkout** tests, `),
      words(`text ${step}`, "and then mend `total` in the cart."),
      ...command(`run ${step}`, `npm test -- part-${step}`, "one line of output\n".repeat(20), step % 4 ? 0 : 1),
      { kind: "call", id: `edit ${step}`, tool: "Edit", action, cut: 0 },
    ];
  }).flat();
}

/** Goes from the inbox to the page of the run with this request. */
export async function openRun(page: Page, request: string) {
  await button(page, "Runs").tap();
  await button(page.getByRole("region").filter({ hasText: request }), "Open").tap();
  await page.getByRole("main", { name: "Conversation" }).waitFor();
}

export function messageBox(page: Page) {
  return page.getByRole("textbox", { name: "Message", exact: true });
}

export async function sendMessage(page: Page, text: string) {
  await messageBox(page).fill(text);
  await button(page, "Send message").tap();
}

const ID = 1;
const BATCH = 250;
