import type { JSX } from "preact";
import type { Phone } from "../client/phone";
import { Apps } from "../features/apps/Apps";
import { PreviewPage } from "../features/apps/PreviewPage";
import { ChangesPage } from "../features/conversation/ChangesPage";
import { DevServerPage } from "../features/conversation/DevServerPage";
import { RunPage } from "../features/conversation/RunPage";
import { WithRun } from "../features/conversation/WithRun";
import { History } from "../features/history/History";
import { Rules } from "../features/history/Rules";
import { Runs } from "../features/runs/Runs";
import { Computers } from "../features/settings/Computers";
import { Settings } from "../features/settings/Settings";
import { NewRun } from "../features/start/NewRun";
import type { Screen } from "../router";

interface Props {
  phone: Phone;
  screen: Exclude<Screen, "inbox" | "devices" | "pair">;
}

/** Chooses among the owner's screens that are outside the first load. */
export function OwnerScreen({ phone, screen }: Props): JSX.Element {
  switch (screen) {
    case "apps":
      return <Apps phone={phone} />;
    case "computers":
      return <Computers phone={phone} />;
    case "runs":
      return <Runs hosts={phone.ownHosts} />;
    case "new-run":
      return <NewRun hosts={phone.ownHosts} />;
    case "run":
      return <WithRun phone={phone} page={RunPage} />;
    case "changes":
      return <WithRun phone={phone} page={ChangesPage} />;
    case "server":
      return <WithRun phone={phone} page={DevServerPage} />;
    case "preview":
      return <PreviewPage phone={phone} />;
    case "history":
      return <History hosts={phone.ownHosts} />;
    case "rules":
      return <Rules hosts={phone.ownHosts} />;
    case "settings":
      return <Settings phone={phone} />;
  }
}
