import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { expect, onTestFinished } from "vitest";
import { onPath } from "./process";
import type { World } from "./world";

/** Serves the exported app from a folder of a plain static server that sends no special headers. */
export async function serveExportedApp(world: World) {
  await world.wicket("none", ["web", "export", world.folder("static/app")]).all();
  const args = ["-u", "-m", "http.server", "0", "--bind", "127.0.0.1"];
  const server = world.spawn(onPath("python3"), args, {
    cwd: world.folder("static"),
    env: { PATH: process.env.PATH ?? "" },
  });
  await expect.poll(() => server.stdout).toMatch(/port \d+/);
  return `http://localhost:${/port (\d+)/.exec(server.stdout)?.[1]}/app`;
}

/** A network in front of the relay, which can fail the phones' connections and leaves the hosts' alone. */
export async function faultyNetwork(relayUrl: string) {
  const phones = new Set<{ phone: Socket; relay: Socket }>();
  const sockets = new Set<Socket>();
  const server = createServer((client) => {
    const relay = connect(Number(new URL(relayUrl).port), "127.0.0.1");
    for (const [socket, other] of [
      [client, relay],
      [relay, client],
    ] as const) {
      sockets.add(socket);
      socket
        .setNoDelay()
        .on("error", () => other.destroy())
        .pipe(other);
    }
    client.once("data", (head) => head.includes("/v1/dial") && phones.add({ phone: client, relay }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** The open connections stay open, and lose what goes that way. */
    lose(direction: "to the phone" | "from the phone") {
      for (const { phone, relay } of phones) (direction === "to the phone" ? relay : phone).unpipe().resume();
    },
    cut() {
      for (const { phone, relay } of phones) for (const socket of [phone, relay]) socket.destroy();
    },
  };
}
