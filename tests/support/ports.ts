import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import { onTestFinished } from "vitest";

/** Listens on loopback until the test ends, and gives the port. */
export async function listen(server: Server, port = 0) {
  const sockets = new Set<Socket>();
  await once(server.on("connection", (socket) => sockets.add(socket)).listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  return (server.address() as AddressInfo).port;
}

/** For programs that cannot choose a port and tell it. */
export async function freePort() {
  const server = createServer();
  const port = await listen(server);
  await once(server.close(), "close");
  return port;
}
