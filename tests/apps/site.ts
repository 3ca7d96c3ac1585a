import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename, extname, join } from "node:path";
import { listen } from "../support/ports";
import type { World } from "../support/world";

const TYPES = { ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html" };

/**
 * A static host with the exported web app, its pool and a neighbour on sibling names, as in production. Being one
 * site, they share a storage partition, so the neighbour's navigations come to an app's worker.
 */
export async function siblingSite(world: World, { obeysHeaders = true } = {}) {
  const folder = world.folder("site");
  /** The paths that were asked of the pool. */
  const asked = new Set<string>();
  const server = createServer(({ headers: { host = "" }, url = "" }, response) => {
    if (host.startsWith("neighbour."))
      return void response.writeHead(200, { "content-type": "text/html" }).end("<p>Neighbour");
    const isPool = host.startsWith("app-");
    if (isPool) asked.add(url);
    const root = isPool ? join(folder, "apps") : folder;
    const file = join(root, basename(url) || "index.html");
    const served = existsSync(file) ? file : join(folder, "apps/404.html");
    const rules = readFileSync(join(root, "_headers"), "utf8")
      .split(/^(?=\/)/m)
      .filter((rule) => rule.startsWith("/*\n") || rule.startsWith(`${url}\n`));
    for (const [, name = "", value = ""] of rules.join("\n").matchAll(/^ +(\S+): (.*)$/gm)) {
      if (obeysHeaders) response.setHeader(name, value);
    }
    response
      .writeHead(served === file ? 200 : 404, { "content-type": TYPES[extname(served)] ?? "text/plain" })
      .end(readFileSync(served));
  });
  const port = await listen(server);
  const named = (name: string) => `http://${name}.site.localhost:${port}`;
  const webUrl = named("wicket");
  await world.wicket("none", ["web", "export", folder, "--web-url", webUrl, "--app-origins", named("app-{}")]).all();
  return { webUrl, neighbour: named("neighbour"), asked };
}
