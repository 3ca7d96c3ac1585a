/** Builds the service worker, and ties the built files to one another as one version. */

import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Plugin } from "vite";
import { type BuiltFile, PAGE, PARTS, type Version } from "./src/shell/contract.ts";

export function offlineShell(buildWorker: () => Promise<string>): Plugin {
  return {
    name: "offline-shell",
    apply: "build",
    // Only on the disk are the files final, and the public ones among them.
    async writeBundle({ dir = "" }) {
      const read = (name: string) => readFileSync(join(dir, name));
      const fill = (name: string, mark: string, value: string) => {
        const text = read(name).toString();
        if (!text.includes(mark)) throw new Error(`${name} lacks ${mark}`);
        writeFileSync(join(dir, name), text.replaceAll(mark, value));
      };
      // Without a start_url, a guest's app starts at the address that it was installed from, with its invitation.
      const forGuests = { ...JSON.parse(read("manifest.json").toString()), start_url: undefined };
      writeFileSync(join(dir, "manifest-guest.json"), `${JSON.stringify(forGuests, null, 2)}\n`);
      for (const part of PARTS) fill("app.js", `__SHA256_OF_${part}__`, sha256(read(part)));

      const names = readdirSync(dir)
        .filter((name) => SHELL_FILE.test(name) && name !== INSTALLERS_ICON)
        .sort();
      const stamp = createHash("sha256")
        .update([...names, "_headers"].map((name) => sha256(read(name))).join())
        .digest("hex");
      for (const name of [PAGE, "app.js"]) fill(name, "__BUILD_STAMP__", stamp);
      const version: Version = { stamp, files: names.map((name) => describe(name, read(name))) };
      writeFileSync(join(dir, "worker.js"), `const VERSION=${JSON.stringify(version)};\n${await buildWorker()}`);
    },
  };
}

function describe(name: string, bytes: Buffer): BuiltFile {
  // In Latin-1 a character is a byte. The pieces are fixed content and placeholders in turn.
  const pieces = bytes.toString("latin1").split(/(__WICKET_[A-Z_]+__)/);
  const fixed = pieces.filter((_, index) => index % 2 === 0);
  const holes = pieces
    .filter((_, index) => index % 2 === 1)
    .map((text, index) => ({ after: fixed[index]?.length ?? 0, text }));
  return { name, sha256: sha256(Buffer.from(fixed.join(""), "latin1")), holes };
}

function sha256(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("base64");
}

/** Only installing needs it, and the system keeps its own copy. */
const INSTALLERS_ICON = "icon-512.png";
/** The licences and the app origins' folder are no part of the shell. */
const SHELL_FILE = /\.(html|js|css|json|svg|png|wasm)$/;
