import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Ended, Phone } from "../client/phone";
import { Icon } from "./Icon";
import { EndedLine } from "./Recent";
import { statusLabel } from "./words";

interface Props {
  phone: Phone;
  waiting: number;
  /** Whether the list of endings is on the screen. */
  showsRecent: boolean;
  onComputers(): void;
  onDevices(): void;
}

/** While prompts fill the screen, the latest ending shows here for a moment, where it covers none of them. */
export function TopBar({ phone, waiting, showsRecent, onComputers, onDevices }: Props): JSX.Element {
  const [latest] = phone.recent;
  const [faded, setFaded] = useState<Ended | undefined>(latest);
  useEffect(() => {
    const timer = setTimeout(() => setFaded(latest), NOTICE_MS);
    return () => clearTimeout(timer);
  }, [latest]);
  const notice = !showsRecent && latest !== faded ? latest : undefined;

  const troubled = phone.hosts.filter((host) => host.status.is !== "online");
  const status = troubled[0]?.status ?? { is: "online" };
  const online = phone.hosts.length - troubled.length;
  const label = online > 0 && troubled.length > 0 ? `${online} of ${phone.hosts.length}` : statusLabel(status);
  return (
    <header class="bar">
      {notice ? (
        <div class="notice">
          <EndedLine ended={notice} />
        </div>
      ) : (
        <h1 class="brand">
          <Icon name="gate" />
          {waiting > 0 ? `${waiting} waiting` : "wicket"}
        </h1>
      )}
      <nav>
        <button type="button" class="plain" aria-label="Devices" onClick={onDevices}>
          {notice ? <Icon name="phone" /> : "Devices"}
        </button>
        <button type="button" class="plain" aria-label={`${label}. Show computers`} onClick={onComputers}>
          <span class={`status ${status.is}`}>{notice && status.is === "online" ? "" : label}</span>
        </button>
      </nav>
    </header>
  );
}

const NOTICE_MS = 4000;
