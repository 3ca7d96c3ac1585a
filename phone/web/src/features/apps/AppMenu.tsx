import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Notifications } from "../../client/notifications";
import type { Tile } from "../../client/phone";
import { CopyLink } from "./CopyLink";
import { RollBackSheet, ShareSheet } from "./ManageSheets";
import { MenuItem, MoreMenu } from "./MoreMenu";
import { NotifySheet } from "./NotifySheet";

interface Props extends Tile {
  /** Only for a deployed app. A dev server and a preview have no link, guests or earlier version. */
  notifications?: Notifications;
  onReload(): void;
  onClose(): void;
}

/** What can be done with an open app, and the sheets that it leads to. */
export function AppMenu({ host, app, notifications, onReload, onClose }: Props): JSX.Element {
  const [sheet, setSheet] = useState<"notify" | "share" | "roll_back">();
  const shared = { host, app, onClose: () => setSheet(undefined) };
  return (
    <>
      <MoreMenu>
        <MenuItem icon="refresh" onPress={onReload}>
          Reload
        </MenuItem>
        {notifications && (
          <>
            <CopyLink />
            <MenuItem icon="bell" onPress={() => setSheet("notify")}>
              Notifications
            </MenuItem>
          </>
        )}
        {notifications && host.isOwn && (
          <>
            <MenuItem icon="phone" onPress={() => setSheet("share")}>
              Share with a guest
            </MenuItem>
            <MenuItem icon="clock" onPress={() => setSheet("roll_back")}>
              Earlier version
            </MenuItem>
          </>
        )}
        <MenuItem icon="cross" onPress={onClose}>
          Close this app
        </MenuItem>
      </MoreMenu>
      {sheet === "notify" && notifications && <NotifySheet {...shared} notifications={notifications} />}
      {sheet === "share" && <ShareSheet {...shared} />}
      {sheet === "roll_back" && <RollBackSheet {...shared} />}
    </>
  );
}
