import type { JSX } from "preact";
import { useReducer, useState } from "preact/hooks";
import { SignOut } from "../client/sign-out";
import type { RecoveryLink } from "../protocol/recovery";
import { Page } from "./Page";
import { ProgressList, verdict } from "./ProgressList";
import { Text } from "./Text";

/** Opening this does nothing. Pressing its button does. */
export function RecoveryPage({ link }: { link: RecoveryLink | "Damaged" }): JSX.Element {
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  const [signOut, setSignOut] = useState<SignOut>();
  if (link === "Damaged") {
    const lead = "Part of it is missing. Copy all of it from your password manager, and open it again.";
    return <Page icon="warning" tone="warn" title="This link is damaged" lead={lead} />;
  }
  if (signOut) return <Outcome signOut={signOut} />;

  const start = (): void => {
    // Whoever uses this browser next must not find the secret behind the back button.
    history.replaceState(null, "", location.pathname);
    setSignOut(new SignOut(link, () => redraw(undefined)));
  };
  const lead = (
    <>
      Every phone of yours will be shut out of{" "}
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
      To come back, you pair again at your computer.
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

function Outcome({ signOut }: { signOut: SignOut }): JSX.Element {
  const lines = signOut.progress();
  const open = verdict(lines);
  const refusing = signOut.refusing();
  const isEnded = lines.every((line) => refusing.includes(line.id));
  const title = !open ? "All devices are signed out" : isEnded ? "This link isn’t accepted" : "Signing out";
  const lead = isEnded
    ? "Nothing is signed out. If you made a newer recovery link, use that one. If not, keep this page open: it keeps trying."
    : (open ?? "Every linked computer has confirmed it. You can close this page.");
  return (
    <Page
      icon={open ? (isEnded ? "warning" : "moon") : "check"}
      tone={open ? "warn" : "good"}
      title={title}
      lead={lead}
    >
      {!isEnded && (
        <section class="panel">
          <ProgressList lines={lines} />
        </section>
      )}
    </Page>
  );
}
