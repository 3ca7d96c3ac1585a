import { join } from "node:path";
import { vi } from "vitest";
import { freePort } from "../../support/ports";
import { tool } from "../../support/tools";
import type { World } from "../../support/world";

export const SVG_EDIT = join(import.meta.dirname, "../node_modules/svgedit/dist/editor");
export const ADMIN = { name: "admin", password: "correct horse" };

/** A new Django project, with every setting as `startproject` leaves it. */
export async function django(world: World) {
  const env = { DJANGO_SUPERUSER_PASSWORD: ADMIN.password };
  const python = (...args: string[]) => world.spawn(tool("python"), args, { env });
  for (const step of [
    ["-m", "django", "startproject", "stock", "."],
    ["manage.py", "migrate"],
    ["manage.py", "createsuperuser", "--noinput", "--username", ADMIN.name, "--email", "admin@example.com"],
  ]) {
    const running = python(...step);
    if ((await running.exit) !== 0) throw new Error(running.stderr);
  }
  return serve((port) => python("manage.py", "runserver", "--noreload", `127.0.0.1:${port}`));
}

export function niceGui(world: World) {
  return serve((port) => world.spawn(tool("python"), [join(import.meta.dirname, "chat.py"), `${port}`]));
}

export function staticServer(world: World, cwd: string) {
  return serve((port) => world.spawn(tool("python"), ["-m", "http.server", `${port}`, "-b", "127.0.0.1"], { cwd }));
}

async function serve(start: (port: number) => unknown) {
  const port = await freePort();
  start(port);
  const url = `http://127.0.0.1:${port}`;
  await vi.waitFor(() => fetch(url), 40_000);
  return url;
}
