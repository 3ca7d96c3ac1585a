import type { Options } from "./process";
import type { Host } from "./world";

/** Runs the doctor, and gives its findings as "state: detail" by check. */
export async function doctor(host: Host, options?: Partial<Options>) {
  const running = host.run(["doctor"], options);
  const found: Record<string, string> = { exit: String(await running.exit) };
  for (const line of running.stdout.trim().split("\n")) {
    const { check, state, detail } = JSON.parse(line);
    found[check] = `${state}: ${detail}`;
  }
  return found;
}
