import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Copy } from "../../apps/offline/copy";
import { openSessions } from "../../apps/offline/session";
import { nameOf } from "../../apps/offline/store";
import type { Host } from "../../client/host";
import type { Tile } from "../../client/phone";
import { Banners } from "../../components/Banners";
import { Icon } from "../../components/Icon";
import { useTick } from "../../hooks/use-tick";
import { ago } from "../../text/format";
import { CHECK_INTERNET } from "../../text/guest-status";
import { hostProblem } from "../../text/host-problem";
import { changeCount, lossBanners } from "./copy-text";

/** Says, above an open app, that its computer cannot be reached, how old its data is, and what became of changes. */
export function ConnectionNotice({ host, app }: Tile): JSX.Element {
  useTick(AGE_TICK_MS);
  const session = openSessions.value.get(nameOf([host.id, app.id]));
  const copy = session?.handle.current;
  const problem = hostProblem(host);
  const isCutOff = useLasting(session ? session.state !== "current" : host.status.is !== "online");
  const isAway = problem !== undefined || isCutOff;
  const isSlow = useLasting(Boolean(copy?.changes.length));
  return (
    <div class="connection-notices">
      <div role="status">
        {(isAway || isSlow) && (
          <div class="banner">
            <Icon name={host.status.is === "offline" ? "moon" : problem ? "warning" : "clock"} />
            <p>
              <strong>{problem?.title ?? (isAway ? "Connecting to the computer…" : "Sending to the computer…")}</strong>
              {isAway && <span>{whatIsShown(host, copy)}</span>}
              {copy && app.access === "interact" && <span>{whatWaits(copy)}</span>}
            </p>
          </div>
        )}
      </div>
      <Banners of={lossBanners([copy])} />
    </div>
  );
}

function whatIsShown({ status }: Host, copy?: Copy): string {
  const hint = status.is === "no_relay" || status.is === "no_iroh_relay" ? ` ${CHECK_INTERNET}` : "";
  if (copy?.data) return `Last updated ${ago(Date.now() - copy.data.currentAt)}.`;
  return `Until the connection is back, this app may be out of date and can’t save anything.${hint}`;
}

/** Always one line, so that the first change does not move the app under the finger. */
function whatWaits({ changes: { length } }: Copy): string {
  if (length === 0) return "You have no changes to send.";
  return `${changeCount(length)} ${length === 1 ? "is" : "are"} kept to send later.`;
}

/** Whether the condition has held for a while. A notice that came with every opening and every tap would move the app. */
function useLasting(holds: boolean): boolean {
  const [hasLasted, setLasted] = useState(false);
  useEffect(() => {
    setLasted(false);
    const timer = holds ? setTimeout(() => setLasted(true), QUIET_MS) : undefined;
    return () => clearTimeout(timer);
  }, [holds]);
  return holds && hasLasted;
}

const QUIET_MS = 1500;
const AGE_TICK_MS = 20_000;
