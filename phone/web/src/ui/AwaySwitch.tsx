import type { JSX } from "preact";
import { useId } from "preact/hooks";
import type { Host } from "../client/host";
import { names } from "./Banners";

/** It moves only when the hosts say so, and is on only when all that are connected are away. */
export function AwaySwitch({ hosts }: { hosts: Host[] }): JSX.Element | null {
  const notes = useId();
  const online = hosts.filter((host) => host.status.is === "online");
  const told = online.filter((host) => host.activity.away !== undefined);
  if (told.length === 0) return null;
  const away = told.filter((host) => host.activity.away);
  const atDesk = told.filter((host) => !host.activity.away);
  const untold = hosts.filter((host) => !told.includes(host));
  const isOn = atDesk.length === 0;
  const isMixed = !isOn && away.length > 0;
  const flip = (): void => {
    for (const host of online) host.request({ kind: "away", away: !isOn });
  };

  return (
    <div class="panel away">
      <button type="button" class="switch" role="switch" aria-checked={isOn} aria-describedby={notes} onClick={flip}>
        Away from the desk
        <span class={isMixed ? "track mixed" : "track"} />
      </button>
      <div id={notes} class="quiet">
        <p>While away, Codex’s prompts and finished turns come to this phone.</p>
        {isMixed && (
          <p class="caveat">
            On for {names(away)}, off for {names(atDesk)}.
          </p>
        )}
        {untold.length > 0 && <p class="caveat">Unknown for {names(untold)}, which this won’t change.</p>}
      </div>
    </div>
  );
}
