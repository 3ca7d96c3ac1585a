import type { Host } from "../../client/host";
import type { RunInfo } from "../../generated/protocol";

/** What a run is doing or, with its host not connected, what it was last doing. */
export function stateOf(host: Host, run: RunInfo): { label: string; tone: string } {
  const stopped = run.state === "finished" ? "stopped" : "stopping";
  const state = STATES[run.stopping ? stopped : run.state];
  return host.status.is === "online" ? state : { label: `Was ${state.label.toLowerCase()}`, tone: "unlinked" };
}

export function mayStop(host: Host, run: RunInfo): boolean {
  const stop = host.stops.of(run.id);
  const isStopping = run.stopping || (stop !== undefined && stop.failure === undefined);
  const hasRight = host.may("answer", run.fleet) || host.may("send", run.fleet);
  return host.status.is === "online" && hasRight && run.state !== "finished" && !isStopping;
}

const STATES = {
  working: { label: "Working", tone: "online" },
  waiting: { label: "Waiting", tone: "offline" },
  finished: { label: "Finished", tone: "unlinked" },
  stopping: { label: "Stopping", tone: "offline" },
  stopped: { label: "Stopped", tone: "unlinked" },
};
