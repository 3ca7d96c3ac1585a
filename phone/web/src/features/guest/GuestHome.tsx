import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Host } from "../../client/host";
import type { Phone, Tile } from "../../client/phone";
import { type Banner, Banners, storageBanners } from "../../components/Banners";
import { Hero } from "../../components/Hero";
import { Text } from "../../components/Text";
import { screenScroll, useScrollMemory } from "../../hooks/use-scroll-memory";
import { navigate } from "../../router";
import { guestProblem } from "../../text/host-problem";
import { AppScreen } from "../apps/AppScreen";
import { lossBanners } from "../apps/copy-text";
import { Tiles } from "../apps/Tiles";
import { useOpenApp } from "../apps/use-open-app";
import { LeaveSheet } from "./LeaveSheet";

/** All that a guest's phone shows once it is paired. */
export function GuestHome({ phone }: { phone: Phone }): JSX.Element {
  const tiles = phone.tiles();
  const { tile, notices, open, close, dismiss } = useOpenApp(phone, "inbox");
  if (tile) return <AppScreen {...tile} notifications={phone.notifications} onBack={close} />;
  return <AppList phone={phone} tiles={tiles} notices={notices} onOpen={open} onDismiss={dismiss} />;
}

interface ListProps {
  phone: Phone;
  tiles: Tile[];
  notices: Banner[];
  onOpen(tile: Tile): void;
  onDismiss(): void;
}

function AppList({ phone, tiles, notices, onOpen, onDismiss }: ListProps): JSX.Element {
  const [isLeaving, setLeaving] = useState(false);
  const main = useRef<HTMLElement>(null);
  useScrollMemory(main, screenScroll("guest"));
  const onPair = (): void => navigate("pair");

  // A guest does not know that introduced hosts exist, so only their tiles show that they are offline.
  const paired = phone.hosts.filter((host) => !host.known.introducedBy);
  const name = paired.find((host) => host.known.guest)?.known.guest;
  const refusing = paired.find((host) => host.status.is === "refused");
  const problem = problemOf(refusing ? [refusing] : paired);
  const isCurrent = paired.every((host) => host.status.is === "online");
  const states = !problem ? storageBanners(phone) : tiles.length > 0 ? [problem] : [];
  return (
    <div class="screen roomy">
      <main class="page guest-home" ref={main}>
        <header>
          {name && (
            <p>
              Hello, <Text of={name} />
            </p>
          )}
          <h1>Your apps</h1>
        </header>
        <Banners of={[...notices, ...lossBanners(), ...states]} onDismiss={onDismiss} />
        {tiles.length > 0 ? (
          <Tiles tiles={tiles} namesHosts={false} onOpen={onOpen} />
        ) : problem ? (
          <Hero tone="warn" {...problem} />
        ) : (
          <Hero icon="apps" {...(isCurrent ? NOTHING_YET : LOOKING)} />
        )}
        {refusing && (
          <button type="button" class="secondary" onClick={onPair}>
            Type a new code
          </button>
        )}
        <footer class="small-print">
          {!refusing && (
            <button type="button" class="plain" onClick={onPair}>
              Type a code
            </button>
          )}
          <button type="button" class="plain" onClick={() => setLeaving(true)}>
            Remove this phone
          </button>
        </footer>
      </main>
      {isLeaving && (
        <LeaveSheet
          leave={() => phone.signOut()}
          needsComputer={phone.hosts.some((host) => !host.hasMailbox)}
          onClose={() => setLeaving(false)}
        />
      )}
    </div>
  );
}

function problemOf(hosts: Host[]): Banner | undefined {
  for (const { status } of hosts) {
    const problem = guestProblem(status);
    if (problem) return { ...problem, icon: status.is === "offline" ? "moon" : "warning" };
  }
  return undefined;
}

const NOTHING_YET = { title: "Nothing here yet", advice: "When an app is shared with you, it appears here by itself." };
const LOOKING = { title: "One moment…", advice: "Looking for your apps." };
