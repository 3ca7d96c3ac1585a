/** A confined run's dev servers, which open as mini apps. */

import type { Conversation } from "../../client/runs/conversation";
import type { ListedApp, SandboxInfo } from "../../generated/protocol";
import { navigate } from "../../router";

export interface SandboxProps {
  conversation: Conversation;
  run: string;
  sandbox: SandboxInfo;
}

export function mayOpenServers({ mayRead, maySend }: Conversation): boolean {
  return mayRead && maySend;
}

export function openServer({ host }: Conversation, run: string, port: number): void {
  navigate("server", { host: host.id, id: run, port: String(port) });
}

/** As the host describes it. */
export function serverAsApp(run: string, port: number): ListedApp {
  const name = `run/${run}/${port}`;
  return {
    name,
    id: name,
    version: "",
    title: `localhost:${port}`,
    icon: null,
    access: "interact",
    network: [],
    channel_v2: true,
  };
}
