/** Gets ready to open any of the apps on the screen, so that a tap need not wait for the network. */

import type { Tile } from "../../client/phone";
import { appsAreSetUp, originsFor } from "../origins";
import { prepareOrigins } from "./prepare-origins";
import { dialAhead } from "./spare-channel";

/** `shown` aborts when the tiles leave the screen. */
export function prepareToOpen(tiles: Tile[], shown: AbortSignal): void {
  if (!appsAreSetUp() || !navigator.locks) return;
  for (const { host, app } of tiles) dialAhead(host.known, app.channel_v2 === true);
  const apps = tiles.map(({ host, app }) => ({ owner: { host: host.id, app: app.id }, candidates: originsFor(app) }));
  prepareOrigins(apps, shown);
}
