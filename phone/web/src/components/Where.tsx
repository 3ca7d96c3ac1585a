import type { JSX } from "preact";
import type { Host } from "../client/host";
import { Icon } from "./Icon";
import { Text } from "./Text";

interface Props {
  fleet: string;
  host?: Host;
  folder: string;
  /** A host of an earlier version names neither. */
  project?: string;
  branch?: string | null;
}

export function Where({ fleet, host, folder, project, branch }: Props): JSX.Element {
  const name = placeName(fleet, project);
  return (
    <p class="where">
      <Fleet name={name} host={host} />
      {project && project !== name && (
        <strong class="quiet">
          <Text of={project} />
        </strong>
      )}
      <Branch name={branch} />
      <span class="path">
        <Text of={folder} />
      </span>
    </p>
  );
}

/** The project takes the place of the fleet that everything is in by default. Any other fleet keeps its name. */
export function placeName(fleet: string, project?: string | null): string {
  return fleet === DEFAULT_FLEET && project ? project : fleet;
}

export function Branch({ name }: { name?: string | null }): JSX.Element | null {
  if (!name) return null;
  return (
    <span class="branch quiet">
      <Icon name="branch" />
      <span class="spoken">on branch </span>
      <Text of={name} />
    </span>
  );
}

/** The host is named where there are several, since their fleets may share a name. */
export function Fleet({ name, host }: { name: string; host?: Host }): JSX.Element {
  return (
    <span class="chip">
      <Text of={name} />
      {host && (
        <>
          {" "}
          · <Text of={host.known.card.name} />
        </>
      )}
    </span>
  );
}

const DEFAULT_FLEET = "default";
