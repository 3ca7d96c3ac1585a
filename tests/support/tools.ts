import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { onPath } from "./process";
import { ROOT } from "./world";

/** A program that scripts/install-tools has put in its folder, or else found on the PATH. */
export function tool(name: string) {
  const installed = resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "venv/bin", name);
  return existsSync(installed) ? installed : onPath(name);
}
