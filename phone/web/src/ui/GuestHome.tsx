import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Host } from "../client/host";
import type { Phone } from "../client/phone";
import { AppScreen } from "./AppScreen";
import { type Banner, Banners, storageBanners } from "./Banners";
import { guestProblem } from "./guest-words";
import { Hero } from "./Hero";
import { LeaveSheet } from "./LeaveSheet";
import { Text } from "./Text";
import { Tiles } from "./Tiles";
import { useOpenApp } from "./use-open-app";

/** All that a guest's phone shows once it is paired. */
export function GuestHome({ phone, onPair }: { phone: Phone; onPair(): void }): JSX.Element {
  const tiles = phone.tiles();
  const { tile, notices, open, close } = useOpenApp(tiles);
  const [isLeaving, setLeaving] = useState(false);
  if (tile) return <AppScreen {...tile} onBack={close} />;

  // A guest never heard of an introduced host. Its tiles say when it is away, and nothing else does.
  const paired = phone.hosts.filter((host) => !host.known.introducedBy);
  const name = paired.find((host) => host.known.guest)?.known.guest;
  const refusing = paired.find((host) => host.status.is === "refused");
  const problem = problemOf(refusing ? [refusing] : paired);
  const isCurrent = paired.every((host) => host.status.is === "online");
  const states = !problem ? storageBanners(phone) : tiles.length > 0 ? [problem] : [];
  return (
    <div class="screen roomy">
      <main class="page guest-home">
        <header>
          {name && (
            <p>
              Hello, <Text of={name} />
            </p>
          )}
          <h1>Your apps</h1>
        </header>
        <Banners of={[...notices, ...states]} onDismiss={close} />
        {tiles.length > 0 ? (
          <Tiles tiles={tiles} namesHosts={false} onOpen={open} />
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
