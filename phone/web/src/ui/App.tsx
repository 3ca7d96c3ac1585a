import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useReducer, useState } from "preact/hooks";
import type { Paired } from "../client/pair";
import type { Phone } from "../client/phone";
import { parseLink } from "../protocol/code";
import { Computers } from "./Computers";
import { Devices } from "./Devices";
import { History } from "./History";
import { Inbox } from "./Inbox";
import { PairedPage } from "./PairedPage";
import { PairPage } from "./PairPage";
import { RevokedPage } from "./RevokedPage";
import { Runs } from "./Runs";
import type { Place } from "./TopBar";

/** Chooses the screen. */
export function App({ phone }: { phone: Phone }): JSX.Element {
  const [, redraw] = useReducer((count: number, _: undefined) => count + 1, 0);
  const [screen, setScreen] = useState<"inbox" | Place | "pair" | Paired>("inbox");
  useLayoutEffect(() => {
    phone.onChange = () => redraw(undefined);
    addEventListener("hashchange", phone.onChange);
  }, [phone]);

  const waiting = phone.inbox().length;
  useEffect(() => {
    document.title = waiting ? `(${waiting}) wicket` : "wicket";
  }, [waiting]);

  // The code stays in the address until it is used, so that a preview can still hand the link to a browser.
  const link = parseLink(location.href);
  const leave = (next: typeof screen): void => {
    history.replaceState(null, "", location.pathname);
    setScreen(next);
    redraw(undefined);
  };
  const hasHosts = phone.hosts.length > 0;

  if (link === "NoCode" && phone.revoked && !hasHosts) {
    return <RevokedPage {...phone.revoked} onPair={() => phone.dismissNotices()} />;
  }
  if (link !== "NoCode" || screen === "pair" || !hasHosts) {
    return (
      <PairPage
        key={location.hash}
        link={link}
        pair={(link, name) => phone.pair(link, name).then(leave)}
        onTypeInstead={() => leave("pair")}
        onCancel={hasHosts ? () => leave("inbox") : undefined}
      />
    );
  }
  if (screen === "computers") {
    return <Computers phone={phone} onBack={() => setScreen("inbox")} onPair={() => setScreen("pair")} />;
  }
  if (screen === "devices") return <Devices phone={phone} onBack={() => setScreen("inbox")} />;
  if (screen === "runs") return <Runs hosts={phone.hosts} onBack={() => setScreen("inbox")} />;
  if (screen === "history") return <History hosts={phone.hosts} onBack={() => setScreen("inbox")} />;
  if (screen === "inbox") return <Inbox phone={phone} onOpen={setScreen} />;
  return <PairedPage paired={screen} onDone={() => setScreen("inbox")} />;
}
