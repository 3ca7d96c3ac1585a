import type { JSX } from "preact";
import type { Waiting } from "../../client/host";
import { Text } from "../../components/Text";
import { chosenGroup, isGrouped } from "./arrangement";

/** Filters the inbox by run, or groups it. Every run keeps its count in sight, whichever is chosen. */
export function RunFilter({ groups }: { groups: Map<string, Waiting[]> }): JSX.Element {
  const total = [...groups.values()].reduce((sum, group) => sum + group.length, 0);
  const choice = (key: string | undefined, title: string, note: string, count: number): JSX.Element => (
    <button
      key={key}
      type="button"
      aria-pressed={chosenGroup.value === key}
      onClick={() => {
        chosenGroup.value = chosenGroup.value === key ? undefined : key;
      }}
    >
      <span class="count">{count}</span>
      <span class="names">
        <strong>
          <Text of={title} />
        </strong>{" "}
        <Text of={note} />
      </span>
    </button>
  );

  return (
    <fieldset class="choices run-filter" aria-label="Runs to show">
      {choice(undefined, "All", "", total)}
      <button
        type="button"
        aria-pressed={isGrouped.value}
        onClick={() => {
          isGrouped.value = !isGrouped.value;
          chosenGroup.value = undefined;
        }}
      >
        Group
      </button>
      {[...groups].slice(0, MAX_CHOICES).map(([key, group]) => {
        const { context, fleet = "", agent = "" } = group.at(-1)?.prompt ?? {};
        return choice(key, context?.project || fleet, context?.request || agent, group.length);
      })}
    </fieldset>
  );
}

/** As many as a host lists. The prompts of further runs are under "All". */
const MAX_CHOICES = 32;
