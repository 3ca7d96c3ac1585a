import { signal } from "@preact/signals";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { HistoryFilter } from "../../client/history";
import type { RecordKind } from "../../generated/protocol";

/** It outlasts a visit to another screen. People's decisions come first, since rules make far more. */
export const historyFilter = signal<HistoryFilter>({ automatic: false, kinds: [], search: "", run: null });

export function Filters(): JSX.Element {
  const { automatic, kinds, search } = historyFilter.value;
  const [typed, setTyped] = useState(search);
  useEffect(() => {
    const timer = setTimeout(() => change({ search: [...typed.trim()].slice(0, MAX_SEARCH).join("") }), PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  return (
    <>
      <fieldset class="choices even" aria-label="Decided by">
        <button type="button" aria-pressed={!automatic} onClick={() => change({ automatic: false })}>
          By people
        </button>
        <button type="button" aria-pressed={automatic} onClick={() => change({ automatic: true })}>
          Automatic
        </button>
      </fieldset>
      <div class="search">
        <input
          type="text"
          aria-label="Search the history"
          placeholder="Search"
          autocapitalize="off"
          enterkeyhint="search"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <select aria-label="Kind" onChange={(event) => change({ kinds: KINDS[event.currentTarget.value] ?? [] })}>
          {Object.entries(KINDS).map(([name, covered]) => (
            <option selected={covered.join() === kinds.join()}>{name}</option>
          ))}
        </select>
      </div>
    </>
  );
}

function change(part: Partial<HistoryFilter>): void {
  historyFilter.value = { ...historyFilter.value, ...part };
}

const KINDS: Record<string, RecordKind[]> = {
  "All kinds": [],
  Allowed: ["allow"],
  Denied: ["deny"],
  Messages: ["reply"],
  Starts: ["start"],
  Stops: ["stop"],
  Rules: ["rule_added", "rule_removed"],
  Devices: ["pairing", "revocation", "link", "unlink"],
  Apps: ["app"],
};
/** In characters. A record keeps only the start of its action. */
const MAX_SEARCH = 200;
/** A search reads the host's log, so it waits for a pause in the typing. */
const PAUSE_MS = 250;
