import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Paired } from "../client/pair";
import type { Phone } from "../client/phone";
import { Devices } from "../features/devices/Devices";
import { Inbox } from "../features/inbox/Inbox";
import { useNotifications } from "../features/inbox/use-notifications";
import { PairedPage } from "../features/pairing/PairedPage";
import { PairPage } from "../features/pairing/PairPage";
import { isUsedInvitation, rememberInvitation } from "../features/pairing/used-invitation";
import { useHoldUpdates } from "../hooks/use-hold-updates";
import { type Invitation, parseInvitation, parseLink } from "../protocol/code";
import { routesOf } from "../protocol/routes";
import {
  fragment,
  fragmentOf,
  isRoute,
  leaveScreen,
  navigate,
  replaceFragment,
  returnTo,
  route,
  type Screen,
} from "../router";
import { isInstalled, isInstalledOnIos, isSafariTab, isStartingCode } from "../shell/platform";
import { LazyPart, LazyScreen } from "./LazyScreen";

/** Chooses the screen, from the address and from whether this phone is paired. */
export function App({ phone }: { phone: Phone }): JSX.Element {
  const { screen, app } = route.value;
  // Two steps of pairing have no address: the form on a page whose address must keep its link, and the check words.
  const [step, setStep] = useState<"form" | Paired>();
  useEffect(() => addEventListener("popstate", () => setStep(undefined)), []);
  const open = (next: Screen): void => {
    setStep(undefined);
    navigate(next);
  };

  const isHome = step === undefined && (screen === "inbox" || (phone.isGuest && screen !== "pair" && !app));
  useHoldUpdates(!isHome);
  const scrollTarget = useNotifications(phone, isHome, () => open("inbox"));
  const showsForm = step === "form" || screen === "pair";

  const hasHosts = phone.hosts.length > 0;
  const given = parseLink(location.href);
  const isOld = isInstalledOnIos() || (typeof given !== "string" && isStartingCode(given.code.nameplate));
  const isUsed = hasHosts && typeof given !== "string" && isUsedInvitation(given);
  const isLinkStale = isUsed || (isOld && (hasHosts || phone.revoked !== undefined));
  // The code stays in the address until it is used, so that a preview can still hand the link to a browser.
  const link = isLinkStale ? "NoCode" : given;
  // A guest's link outlasts the address, for the code that is typed when the link's own has failed.
  const invitation = useRef<Invitation>(undefined);
  if (fragment.value && !isRoute(fragment.value)) invitation.current = parseInvitation(location.href);
  const isInvited = invitation.current !== undefined && (link !== "NoCode" || phone.ownHosts.length === 0);
  const forGuest = isInvited || ((phone.isGuest || (app !== undefined && !hasHosts)) && typeof link === "string");
  const dropLink = (nextFragment: string, next?: typeof step): void => {
    replaceFragment(nextFragment);
    setStep(next);
  };
  const openForm = (): void => {
    // The invitation stays in the address without its code, so that a guest is still treated as one after a reload.
    const kept = isInvited ? location.hash.replace(/\bc=[^&]*&?/, "") : fragmentOf("pair");
    dropLink(kept, "form");
  };
  const cancelPairing = (): void => (screen === "pair" && step === undefined ? leaveScreen() : dropLink(""));

  if (link === "NoCode" && phone.revoked && !hasHosts) {
    const onPair = (): void => {
      phone.dismissNotices();
      openForm();
    };
    if (forGuest) return <LazyScreen draw={({ GuestRemovedPage }) => <GuestRemovedPage onPair={onPair} />} />;
    const { revoked } = phone;
    return <LazyScreen draw={({ RevokedPage }) => <RevokedPage revoked={revoked} onPair={onPair} />} />;
  }
  if (app && !hasHosts && !showsForm) {
    return <LazyScreen draw={({ UnpairedLinkPage }) => <UnpairedLinkPage onPair={() => setStep("form")} />} />;
  }
  const hasCode = typeof link !== "string";
  const installsFirst = isSafariTab() ? hasCode || link === "NoCode" : link === "NoCode" && isInvited;
  if (installsFirst && !hasHosts && !showsForm && !isInstalled()) {
    const needsLink = invitation.current?.needsLink === true;
    return (
      <LazyScreen
        draw={({ InstallPage }) => (
          <InstallPage forGuest={forGuest} needsLink={needsLink} hasCode={hasCode} onStay={() => setStep("form")} />
        )}
      />
    );
  }
  if (link !== "NoCode" || showsForm || !hasHosts) {
    return (
      <PairPage
        key={fragment.value}
        link={link}
        forGuest={forGuest}
        likely={forGuest ? likelyInvitation(phone, invitation.current) : {}}
        knownAs={phone.name}
        isSetUp={phone.isGuest && hasHosts}
        pair={async (link, name) => {
          const paired = await phone.pair(link, name);
          if (paired.guest !== undefined) rememberInvitation(link);
          dropLink("", paired);
        }}
        scanner={(props) => (
          <LazyScreen
            back={{ label: "Type or paste instead", go: props.onClose }}
            draw={({ Scanner }) => <Scanner {...props} />}
          />
        )}
        onTypeInstead={openForm}
        onCancel={hasHosts ? cancelPairing : undefined}
      />
    );
  }
  if (typeof step === "object") {
    if (step.guest === undefined) return <PairedPage phone={phone} paired={step} onDone={() => open("inbox")} />;
    const onDone = (): void => open(phone.isGuest ? "inbox" : "apps");
    return <LazyScreen draw={({ GuestPairedPage }) => <GuestPairedPage paired={step} onDone={onDone} />} />;
  }
  if (phone.isGuest) return <LazyScreen draw={({ GuestHome }) => <GuestHome phone={phone} />} />;
  if (screen === "inbox") {
    return (
      <Inbox
        phone={phone}
        scrollTarget={scrollTarget}
        filter={(groups) => <LazyPart draw={({ RunFilter }) => <RunFilter groups={groups} />} />}
      />
    );
  }
  if (screen === "devices") {
    return (
      <Devices phone={phone} aftermath={(props) => <LazyPart draw={({ Aftermath }) => <Aftermath {...props} />} />} />
    );
  }
  return (
    <LazyScreen
      back={{ label: "Back to inbox", go: () => returnTo("inbox") }}
      draw={({ OwnerScreen }) => <OwnerScreen phone={phone} screen={screen} />}
    />
  );
}

/** A guest's next code most likely comes from where their link points, or else from the host that they have. */
function likelyInvitation(phone: Phone, invitation?: Invitation): Invitation {
  const paired = phone.hosts.find((host) => !host.known.introducedBy);
  if (invitation?.relay || invitation?.needsLink || !paired) return invitation ?? {};
  return paired.hasMailbox ? { relay: routesOf(paired.known.card).relay } : { needsLink: true };
}
