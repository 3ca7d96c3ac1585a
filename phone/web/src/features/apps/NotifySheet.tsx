import type { JSX } from "preact";
import type { Notifications } from "../../client/notifications";
import type { Tile } from "../../client/phone";
import { Alert } from "../../components/Alert";
import { Sheet } from "../../components/Sheet";
import { Switch } from "../../components/Switch";
import { visible } from "../../protocol/text";
import { isSafariTab } from "../../shell/platform";

interface Props extends Tile {
  notifications: Notifications;
  onClose(): void;
}

/** Where a person agrees to one app's notifications. The app has no way to open this, or to answer it. */
export function NotifySheet({ notifications, host, app, onClose }: Props): JSX.Element {
  const isOn = notifications.isOnFor(host, app);
  const alsoPrompts = host.isOwn && !notifications.settings;
  // A host has no mark of its own for this, but both came with the same version.
  const canHostNotify = app.channel_v2 === true;
  return (
    <Sheet isAboveApp title="Notifications" onClose={onClose}>
      {!canHostNotify ? (
        <p>This app can’t notify you until wicket is updated on the computer.</p>
      ) : notifications.arePossible ? (
        <>
          <Switch isOn={isOn} onFlip={() => void notifications.setFor(host, app, !isOn)}>
            Let {visible(app.title)} notify me
          </Switch>
          <p class="quiet">
            The app’s messages appear on this phone, even when wicket is closed.
            {alsoPrompts && " This also turns on notifications of prompts."}
          </p>
          {isOn && host.status.is !== "online" && (
            <p role="status">Notifications will start when the computer is back.</p>
          )}
          <Alert>{problemOf(notifications, host, isOn)}</Alert>
        </>
      ) : (
        <p>{isSafariTab() ? INSTALL_FIRST : "This browser can’t show notifications."}</p>
      )}
      <button type="button" class="secondary" onClick={onClose}>
        Done
      </button>
    </Sheet>
  );
}

function problemOf({ problem }: Notifications, { push }: Tile["host"], isOn: boolean): string | undefined {
  if (problem === "blocked")
    return "This phone blocks wicket’s notifications. Allow them in the phone’s settings, and try again.";
  const isRefused = push?.kind === "unknown_service" || push?.kind === "failed" || push?.kind === "gone";
  return isOn && (problem || isRefused)
    ? "Notifications may not reach this phone. Turn the switch off and on again."
    : undefined;
}

const INSTALL_FIRST =
  "To get notifications on an iPhone, add wicket to your Home Screen. Then open wicket from there, and pair again.";
