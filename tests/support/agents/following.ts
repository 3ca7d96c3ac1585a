/** A run as the native phone follows it, whichever the agent. */

import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { hostWithPhone } from "../native";
import type { Running } from "../process";
import type { Host, World } from "../world";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";

function photoIn(world: World) {
  const photo = join(world.dir, "photo.png");
  writeFileSync(photo, PNG, "base64");
  return photo;
}

/** A host whose one run can be read, once it has begun. */
export async function hostWithOneRun() {
  const base = await hostWithPhone();
  const run = async () => (await base.runs())[0];
  const log = async () => {
    const known = await run();
    return known ? base.phone("log", known.id).all() : [];
  };
  const entries = async (kind: string) => (await log()).filter((entry) => entry.kind === kind);
  return {
    ...base,
    run,
    log,
    entries,
    photo: photoIn(base.world),
    words: async () => (await entries("words")).map(({ text }) => text),
    followers: () => followersOf(base.host).map(Number),
  };
}

/** Waits for the host's one run, and gives short ways to follow and steer it from a native client. */
export async function followedRun(world: World, phone: (...args: string[]) => Running) {
  await expect.poll(() => phone("runs").all(), { timeout: 90_000 }).toHaveLength(1);
  const info = async () => (await phone("runs").all())[0];
  const { id } = await info();
  const log = () => phone("log", id).all();
  return {
    id,
    info,
    log,
    photo: photoIn(world),
    /** Waits until the log has an entry like this. */
    shows: (entry: object) => expect.poll(log, { timeout: 60_000 }).toContainEqual(expect.objectContaining(entry)),
    /** What the people and the agent have said in the main conversation. */
    async said() {
      const isSaid = ({ kind, subagent }: { kind: string; subagent?: string }) =>
        !subagent && ["request", "message", "words"].includes(kind);
      return (await log()).filter(isSaid).map(({ kind, text }) => `${kind}: ${text}`);
    },
    send: async (...args: string[]) => (await phone("send", id, ...args).all())[0],
  };
}

/** The ids of the processes that follow a run for this host. */
export function followersOf(host: Host) {
  const home = join(host.world.dir, host.name);
  return readdirSync("/proc").filter((pid) => {
    try {
      const words = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      return words.includes("--follow") && words.includes("hook") && words.includes(home);
    } catch {
      return false;
    }
  });
}
