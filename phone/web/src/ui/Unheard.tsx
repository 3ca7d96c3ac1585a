import type { JSX } from "preact";
import type { Host } from "../client/host";
import { names } from "./Banners";
import { Icon } from "./Icon";

/** Warns that a list across hosts lacks the latest from some. */
export function Unheard({ hosts }: { hosts: Host[] }): JSX.Element | null {
  const unheard = hosts.filter((host) => host.status.is !== "online");
  if (unheard.length === 0) return null;
  return (
    <p class="alert" role="status">
      <Icon name="warning" />
      Not connected to {names(unheard)}, so this may be out of date.
    </p>
  );
}
