/** A person at a terminal, who follows a guide. */

import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { terminal } from "../../support/agents/common";
import { button, newPhone, openInbox, sees } from "../../support/browser";
import { systemctl } from "../../support/proxies";
import type { PushService } from "../../support/push";
import { ROOT, WICKET, type World } from "../../support/world";
import type { Cloudflare } from "./cloudflare";

const SLOW = { timeout: 240_000 };
const SHELL_PROMPT = /^\[exit (\d+)\]$/m;

export class Desk {
  readonly #terminal: ReturnType<typeof terminal>;
  /** The guide's commands that have not been typed yet. */
  readonly commands: string[];
  /** How much of the terminal's text has been read. */
  #read = 0;

  constructor(world: World, guide: string, env: Record<string, string> = {}) {
    const blocks = readFileSync(join(ROOT, "docs/guides", guide), "utf8").matchAll(/```sh\n(.*?)```/gs);
    this.commands = [...blocks].flatMap(([, block = ""]) => block.trim().split(/\n\s*/)).filter(Boolean);
    systemctl(world);
    const PATH = [dirname(WICKET), world.env.PATH, env.PATH ?? ""].join(":");
    const shell = ["PS1=[exit $?]\\n", "bash", "--norc", "--noediting"];
    this.#terminal = terminal(world, { ...world.env, ...env, PATH }, shell);
    onTestFinished(({ task }) => {
      if (task.result?.state === "fail")
        process.stderr.write(`The terminal showed:\n${this.transcript().slice(-3000)}\n`);
    });
  }

  /** Types the guide's next command, which must be the one that the test expects. */
  async start(expected: string) {
    expect(this.commands[0]).toContain(expected);
    await this.type(this.commands.shift() ?? "");
  }

  /** The same, and returns what the command printed once it has succeeded. */
  async run(expected: string) {
    await this.start(expected);
    return this.finish();
  }

  /** Types a command that is not in the guide. */
  async type(command: string) {
    await this.reads(SHELL_PROMPT);
    this.#enter(command);
  }

  /** Waits for the command to succeed. The shell's prompt is left for the next one. */
  async finish() {
    await expect.poll(() => this.#unread(), SLOW).toMatch(SHELL_PROMPT);
    const text = this.#unread();
    expect(SHELL_PROMPT.exec(text)?.[1], text).toBe("0");
    return text;
  }

  async answer(question: RegExp, text = "") {
    await this.reads(question);
    this.#enter(text);
  }

  /** Waits for the pattern, and returns the text up to its end. */
  async reads(pattern: RegExp) {
    await expect.poll(() => this.#unread(), SLOW).toMatch(pattern);
    const match = pattern.exec(this.#unread());
    const text = match?.input.slice(0, match.index + match[0].length) ?? "";
    this.#read += text.length;
    return text;
  }

  async link(kind: RegExp) {
    return /\S+$/.exec((await this.reads(new RegExp(`https:\\S+${kind.source}\\S+(?=\\s)`))).trim())?.[0] ?? "";
  }

  /** Leaves the agent's terminal UI, which has drawn over all that was read. */
  async quitAgent() {
    this.#terminal.press("-l", "/exit");
    await expect.poll(() => this.#terminal.screen()).toContain("/exit");
    this.#terminal.press("Enter");
    await expect.poll(() => this.#terminal.screen().trimEnd(), SLOW).toMatch(/\[exit 0\]$/);
    this.#read = this.transcript().lastIndexOf("[exit 0]");
  }

  transcript() {
    return this.#terminal.tmux("capture-pane", "-p", "-J", "-S", "-").replace(/ +$/gm, "");
  }

  #unread() {
    return this.transcript().slice(this.#read);
  }

  #enter(text: string) {
    if (text) this.#terminal.press("-l", text);
    this.#terminal.press("Enter");
  }
}

interface SetupAnswers {
  /** The relay's line. Without one, the computer uses iroh's public relays. */
  relay?: string;
  /** Those to run in the sandbox. */
  agents?: string[];
  push?: PushService;
}

/** Answers a running `wicket setup` with Enter wherever that will do, up to its test prompt. */
export async function answerSetup(desk: Desk, cloudflare: Cloudflare, { relay, agents = [], push }: SetupAnswers) {
  await desk.answer(/call this computer\?.*\]/, "laptop");
  await desk.answer(/to use no server:/, relay);
  await desk.answer(/Enter for cloudflare\]/);
  await cloudflare.logIn(await desk.reads(/https:..dash.cloudflare.com\S+\n/));
  await desk.answer(/Keep it awake.*\]/);
  await desk.answer(/at each login.*\]/);
  for (const agent of agents) await desk.answer(new RegExp(`${agent}.*Enter for sandbox]`));
  await desk.answer(/Pair a phone now.*\]/);

  const phone = await realPhone();
  await push?.serve(phone);
  await phone.goto(await desk.link(/#c=/));
  await phone.getByLabel("Name of this phone").fill("Pixel");
  await button(phone, "Pair").tap();
  await desk.answer(/show those words.*\]/, "y");
  if (push) {
    const notifications = phone.getByRole("switch", { name: "Notifications", exact: true });
    await notifications.tap();
    await expect.poll(() => notifications.isChecked()).toBe(true);
    // The phone says that the computer does not know its push service.
    await expect.poll(() => phone.getByRole("alert").count()).toBe(1);
  }
  await desk.answer(/or type skip:/, push ? "" : "skip");
  // Only a test's push service is one that wicket does not know.
  if (push) await desk.answer(/Use it\?.*\]/);
  await desk.answer(/make a recovery link.*\]/);
  const recoveryLink = await desk.link(/#/);
  await desk.answer(/Send a test prompt.*\]/);
  await openInbox(phone);
  await button(phone, "Yes").tap();
  const said = await desk.finish();
  expect(said).toContain("Allowed by Pixel");
  await sees(phone, /^Connected$/);
  return { phone, recoveryLink };
}

/** A phone that finds every name in this namespace. */
export function realPhone() {
  return newPhone({ anyCertificate: true, anyName: true, deviceScaleFactor: 1.5 });
}

/** With WICKET_SCREENSHOTS set to a folder, saves one of the guides' pictures. */
export async function picture(page: Page, name: string) {
  const folder = process.env.WICKET_SCREENSHOTS;
  if (!folder) return;
  // A reader should see an ordinary home in place of the test's scratch folder.
  await page.evaluate(() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    for (let node = texts.nextNode(); node; node = texts.nextNode()) {
      node.nodeValue = node.nodeValue?.replace(/\S*\/wk-\w+\/user/, "/home/dev") ?? "";
    }
  });
  await page.screenshot({ path: join(folder, `${name}.png`), animations: "disabled" });
}
