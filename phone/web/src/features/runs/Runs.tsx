import type { JSX } from "preact";
import type { Host } from "../../client/host";
import { Banners } from "../../components/Banners";
import { Icon } from "../../components/Icon";
import { ListPage } from "../../components/ListPage";
import { ListPlaceholder } from "../../components/ListPlaceholder";
import { StaleWarning } from "../../components/StaleWarning";
import { useTick } from "../../hooks/use-tick";
import { navigate } from "../../router";
import { AwaySwitch } from "./AwaySwitch";
import { RunPanel } from "./RunPanel";
import { stopBanner } from "./stop-banners";

/** Unfinished runs come first, and keep their places while they work. */
export function Runs({ hosts }: { hosts: Host[] }): JSX.Element {
  useTick(10_000);
  const all = hosts.flatMap((host) =>
    [...(host.activity.runs?.values() ?? [])].reverse().map((run) => ({ host, run, age: host.now() - run.updated_at })),
  );
  const unfinished = all.filter(({ run }) => run.state !== "finished");
  const finished = all.filter(({ run }) => run.state === "finished").sort((one, other) => one.age - other.age);
  const unlistedStops = hosts.flatMap((host) =>
    host.stops.all.filter(({ run }) => !host.activity.runs?.has(run)).map((stop) => stopBanner(host, stop)),
  );
  const newRun = (
    <button type="button" class="plain tab" onClick={() => navigate("new-run")}>
      <Icon name="plus" />
      New run
    </button>
  );
  return (
    <ListPage icon="pulse" title="Runs" tab={newRun}>
      <AwaySwitch hosts={hosts} />
      <StaleWarning hosts={hosts} />
      <Banners of={unlistedStops} />
      {[...unfinished, ...finished].map(({ host, run }) => (
        <RunPanel key={`${host.id} ${run.id}`} host={host} run={run} />
      ))}
      {all.length === 0 && hosts.some((host) => host.activity.runs) && (
        <div class="hero">
          <h2>No runs to show</h2>
          <p>A connected agent appears here once it starts work.</p>
        </div>
      )}
      {!hosts.some((host) => host.activity.runs) && <ListPlaceholder hosts={hosts} what="the list of runs" />}
    </ListPage>
  );
}
