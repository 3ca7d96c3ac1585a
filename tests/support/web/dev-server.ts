/** A real Vite project, and a stand-in for the runner that lets a test say which ports and hosts a run has. */

import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Host } from "../world";
import { Follower } from "./follower";

/** Writes a page that counts taps, so that a hot update can be told from a reload. Returns the way to edit it. */
export function viteProject(folder: string) {
  const files = {
    "index.html": `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Shop</title>
      <body style="font-family: sans-serif"><h1></h1><button hidden>0 in the cart</button><script type="module" src="/main.js"></script>`,
    "main.js": `import { title } from "./title.js";
      const [heading, button] = document.querySelectorAll("h1, button");
      heading.textContent = title;
      button.hidden = false;
      button.onclick = () => (button.textContent = parseInt(button.textContent) + 1 + " in the cart");
      import.meta.hot.accept("./title.js", ({ title }) => (heading.textContent = title));`,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const setTitle = (title: string) => writeFileSync(join(folder, "title.js"), `export const title = "${title}";`);
  setTitle("Paid shipping");
  return setTitle;
}

/** A launch that the daemon takes for alive: its id, and the folder for its runner's sockets. */
export function standInLaunch(host: Host) {
  const id = Buffer.alloc(9, 1);
  const [folder, links] = [host.world.folder("launch"), join(host.world.dir, host.name, "launches")];
  const link = join(links, id.toString("hex"));
  mkdirSync(links, { recursive: true });
  if (!existsSync(link)) symlinkSync(folder, link);
  return { launch: id.toString("base64url"), folder };
}

/** A run that the daemon takes for confined. Its `ports.sock` leads to the test's own server, whichever port is named. */
export async function confinedRun(host: Host, request: string, serverPort: number) {
  const { launch, folder } = standInLaunch(host);
  const runner = createServer((daemon) =>
    daemon.once("data", () => {
      const server = connect(serverPort, "127.0.0.1", () => daemon.write(Buffer.of(1)));
      daemon.pipe(server).pipe(daemon);
      daemon.on("error", () => server.destroy());
      server.on("error", () => daemon.destroy());
    }),
  ).listen(join(folder, "ports.sock"));
  onTestFinished(() => void runner.close());
  return Follower.start(host, request, { launch });
}
