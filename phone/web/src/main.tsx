import { render } from "preact";
import { Phone } from "./client/phone";
import { parseRecovery } from "./protocol/recovery";
import { App } from "./ui/App";
import { RecoveryPage } from "./ui/RecoveryPage";
import { Unusable } from "./ui/Unusable";
import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/inbox.css";
import "./styles/pages.css";
import "./styles/activity.css";
import "./styles/apps.css";

async function start(root: Element): Promise<void> {
  // In a frame, another site could cover the page and steer a tap onto Allow.
  if (window.top !== window) return render(<Unusable why="framed" />, root);
  if (!isSecureContext) return render(<Unusable why="insecure" />, root);
  const recovery = parseRecovery(location.hash);
  addEventListener("hashchange", () => (recovery || parseRecovery(location.hash)) && location.reload());
  if (recovery) return render(<RecoveryPage link={recovery} />, root);
  const phone = await Phone.open().catch(() => undefined);
  if (!phone) return render(<Unusable why="storage" />, root);

  const wake = (): void => {
    if (!document.hidden) phone.reconnect();
  };
  document.addEventListener("visibilitychange", wake);
  addEventListener("online", wake);
  addEventListener("offline", wake);
  addEventListener("pageshow", (event) => event.persisted && wake());
  render(<App phone={phone} />, root);
}

const root = document.getElementById("app");
if (root) void start(root);
