import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { SignOut } from "../../client/sign-out";
import { Page } from "../../components/Page";
import { ProgressList, verdict } from "../../components/ProgressList";
import { Text } from "../../components/Text";
import type { RecoveryLink } from "../../protocol/recovery";
import type { Report } from "./report";

/** Opening this does nothing. Pressing its button does. */
export function RecoveryPage({ of: link }: { of: RecoveryLink | "Damaged" | Report }): JSX.Element {
  const [signOut, setSignOut] = useState<SignOut>();
  if (link === "Damaged") {
    const lead = "Part of it is missing. Copy the whole recovery link from your password manager, and open it again.";
    return <Page icon="warning" tone="warn" title="This recovery link is damaged" lead={lead} />;
  }
  if ("lines" in link) return <Outcome report={link} />;
  if (signOut) return <Outcome report={reportOf(signOut)} isLive />;

  const start = (): void => {
    const started = new SignOut(link);
    // Whoever uses this browser next must not find the secret behind the back button.
    history.replaceState(reportOf(started), "", location.pathname);
    setSignOut(started);
  };
  const lead = (
    <>
      All your phones will lose access to{" "}
      <strong>
        <Text
          of={link.hosts
            .map((host) => host.name)
            .sort()
            .join(", ")}
        />
      </strong>
      {link.hosts.every((host) => host.relay)
        ? ", even while a computer is asleep."
        : ". A computer that uses only iroh must be online while this page is open."}{" "}
      To use a phone again, pair it at your computer.
    </>
  );
  return (
    <Page icon="lock" title="Lost your phone?" lead={lead}>
      <div class="stack">
        <button type="button" class="danger" onClick={start}>
          Sign out all my devices
        </button>
      </div>
    </Page>
  );
}

function reportOf(signOut: SignOut): Report {
  const [lines, refusing] = [signOut.progress(), signOut.refusing()];
  return { lines, isRefused: lines.every((line) => refusing.includes(line.id)) };
}

/** After a reload it is no longer live: without the link, it can neither ask the hosts nor tell them. */
function Outcome({ report, isLive }: { report: Report; isLive?: boolean }): JSX.Element {
  const { lines, isRefused } = report;
  useEffect(() => history.replaceState(report, ""), [JSON.stringify(report)]);
  const open = verdict(lines);
  const { title, lead } = !open
    ? DONE
    : !isLive
      ? INTERRUPTED
      : isRefused
        ? REFUSED
        : { title: "Signing out", lead: open };
  return (
    <Page
      icon={open ? (isRefused || !isLive ? "warning" : "moon") : "check"}
      tone={open ? "warn" : "good"}
      title={title}
      lead={lead}
    >
      {!isRefused && (
        <div class="stack">
          <section class="panel">
            <ProgressList lines={lines} />
          </section>
          <section class="panel">
            <h2>You will be asked more often</h2>
            <p class="quiet">
              When a computer signs your devices out, it also removes the rules that they added with “Allow always”. A
              computer with an older wicket keeps them, so check with <code>wicket policy</code> when you are back.
            </p>
          </section>
        </div>
      )}
    </Page>
  );
}

const DONE = {
  title: "All devices are signed out",
  lead: "Every linked computer has confirmed it. You can close this page.",
};
const REFUSED = {
  title: "This recovery link isn’t accepted",
  lead: "Nothing is signed out. If you made a newer recovery link, use that one. If not, keep this page open so that it can keep trying.",
};
const INTERRUPTED = {
  title: "Signing out isn’t confirmed",
  lead: "This page was reloaded, and has stopped trying. Open your recovery link again to finish. Doing it twice is safe.",
};
