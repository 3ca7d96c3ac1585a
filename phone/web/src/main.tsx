import { render } from "preact";
import { isAskingForPasskey } from "./client/passkeys";
import { Phone } from "./client/phone";
import { onWaking } from "./client/waking";
import { lastReport } from "./features/recovery/report";
import { parseInvitation } from "./protocol/code";
import { parseRecovery } from "./protocol/recovery";
import { App } from "./root/App";
import { absorbDoubleTaps } from "./root/double-tap";
import { startEffects } from "./root/effects";
import { watchIdle } from "./root/idle";
import { LazyScreen } from "./root/LazyScreen";
import { Unusable } from "./root/Unusable";
import { followHistory } from "./router";
import { isInstalled } from "./shell/platform";
import { keepUpToDate } from "./shell/updates";
import { pageIsOfThisVersion } from "./shell/version";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/inbox.css";
import "./styles/pages.css";
import "./styles/activity.css";
import "./styles/settings.css";

async function start(root: Element): Promise<void> {
  // In a frame, another site could cover the page and steer a tap onto Allow.
  if (window.top !== window) return render(<Unusable why="framed" />, root);
  if (!isSecureContext) return render(<Unusable why="insecure" />, root);
  if (!pageIsOfThisVersion()) {
    // A reload alone would take these from the browser's cache again.
    await Promise.allSettled(["./", "app.js", "app.css"].map((file) => fetch(file, { cache: "reload" })));
    return render(<Unusable why="mixed" />, root);
  }
  chooseManifest();
  absorbDoubleTaps();
  const recovery = parseRecovery(location.hash) ?? lastReport();
  addEventListener("hashchange", () => (recovery || parseRecovery(location.hash)) && location.reload());
  // Before the worker and the databases, since this may be a stranger's browser.
  if (recovery) return render(<LazyScreen draw={({ RecoveryPage }) => <RecoveryPage of={recovery} />} />, root);
  const phone = await Phone.open().catch(() => undefined);
  if (!phone) return render(<Unusable why="storage" />, root);

  followHistory();
  render(<App phone={phone} />, root);
  startEffects(phone);
  const lookForUpdate = keepUpToDate(watchIdle(phone));
  onWaking(() => {
    // A new channel would lose what the person is confirming.
    if (!isAskingForPasskey()) phone.reconnect();
    lookForUpdate();
  });
  if (phone.hosts.length > 0) void (isInstalled() ? phone.persistence.ask() : phone.persistence.check());
}

/** An installed app starts where its manifest says, and a guest's must start with their invitation. */
function chooseManifest(): void {
  const link = document.querySelector("link[rel=manifest]");
  if (parseInvitation(location.href)) link?.setAttribute("href", "./manifest-guest.json");
}

const root = document.getElementById("app");
if (root) void start(root);
