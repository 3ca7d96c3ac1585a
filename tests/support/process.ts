import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";

export interface Options {
  cwd: string;
  env: Record<string, string>;
  input?: string;
  /** Leaves its input open. */
  interactive?: boolean;
  /** Who it runs as, which only root can choose. */
  user?: { uid: number; gid: number };
}

/** A child process whose output can be read line by line as it comes. */
export class Running {
  readonly child: ChildProcessWithoutNullStreams;
  readonly exit: Promise<number | null>;
  stdout = "";
  stderr = "";
  readonly #lines: AsyncIterator<string>;

  constructor(program: string, args: string[], { cwd, env, input, interactive, user }: Options) {
    this.child = spawn(program, args, { cwd, env, detached: true, ...user });
    this.exit = once(this.child, "close").then(([code]) => code);
    this.#lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
    for (const stream of ["stdout", "stderr"] as const) {
      this.child[stream].setEncoding("utf8").on("data", (text) => {
        this[stream] += text;
      });
    }
    if (!interactive) this.child.stdin.end(input);
  }

  /** The next line, as JSON. */
  async next() {
    const { value, done } = await this.#lines.next();
    if (done) throw new Error(`exited with ${await this.exit} before the next line: ${this.stderr}`);
    return JSON.parse(value);
  }

  /** Every line as JSON, once the process has succeeded. */
  async all() {
    if ((await this.exit) !== 0) throw new Error(`exited with ${await this.exit}: ${this.stderr}`);
    return this.stdout
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
  }

  /** Kills it with all that it has started, since some agents are launchers of other programs. */
  killAll() {
    try {
      if (this.child.pid) process.kill(-this.child.pid, "SIGKILL");
    } catch {
      // They have all ended.
    }
  }

  async stop(signal: NodeJS.Signals = "SIGKILL") {
    this.child.kill(signal);
    await this.exit;
  }
}

export function onPath(...names: string[]): string {
  for (const name of names) {
    for (const folder of (process.env.PATH ?? "").split(delimiter)) {
      try {
        accessSync(join(folder, name), constants.X_OK);
        return join(folder, name);
      } catch {}
    }
  }
  throw new Error(`${names[0]} is not on the PATH`);
}
