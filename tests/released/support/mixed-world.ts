import { join } from "node:path";
import type { Options } from "../../support/process";
import { WICKET, World } from "../../support/world";

export const VERSIONS = ["released", "current"] as const;
export type Version = (typeof VERSIONS)[number];

/** "phone" is both the native client and the exported web app. The other names, but for "relay", are hosts'. */
export type Mix = Record<"relay" | "laptop" | "server" | "phone", Version>;

/** A world in which each part runs a version of its own. Change `mix` and restart a part to upgrade it. */
export class MixedWorld extends World {
  readonly mix: Mix;

  /** The parts that are not named run `rest`. */
  constructor(rest: Version, named: Partial<Mix> = {}) {
    super();
    this.mix = { relay: rest, laptop: rest, server: rest, phone: rest, ...named };
  }

  override wicket(home: string, args: string[], options?: Partial<Options>) {
    const binary = this.mix[partOf(home, args[0])] === "released" ? releasedBinary() : WICKET;
    return this.spawn(binary, ["--json", "--home", join(this.dir, home), ...args], options);
  }
}

function partOf(home: string, command?: string): keyof Mix {
  if (command === "relay") return "relay";
  if (command === "phone" || command === "web") return "phone";
  return home === "server" ? "server" : "laptop";
}

function releasedBinary() {
  const path = process.env.WICKET_RELEASED_BIN;
  if (!path) throw new Error("Start these tests with tests/released/run");
  return path;
}
