/** Where in an app the person is. It stays in this tab's session, and never enters an address. */

import * as v from "valibot";
import { attempt } from "../client/persistence";
import type { Owner } from "./assignments";
import { ROUTE_KEY } from "./kept";
import { route } from "./page-messages";

/** A new visit starts at the app's first page. */
export function readRoute(owner: Owner, visit: string): string {
  const kept: unknown = attempt(() => JSON.parse(sessionStorage.getItem(keyOf(owner)) ?? ""));
  return v.is(keptRoute, kept) && kept.visit === visit ? kept.route : "/";
}

export function keepRoute(owner: Owner, visit: string, route: string): void {
  attempt(() => sessionStorage.setItem(keyOf(owner), JSON.stringify({ visit, route })));
}

function keyOf({ host, app }: Owner): string {
  return `${ROUTE_KEY} ${host} ${app}`;
}

const keptRoute = v.object({ visit: v.string(), route });
