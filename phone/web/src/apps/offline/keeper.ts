/** Sends the changes of apps that are not open, and brings their copies up to date. */

import type { Tile } from "../../client/phone";
import type { Link } from "../link";
import { Tunnel } from "../tunnel";
import type { Copy } from "./copy";
import { downloadFiles } from "./download";
import { CopyHandle } from "./handle";
import { reachableApps } from "./review";
import { openSessions } from "./session";
import { copies, copyOf, nameOf } from "./store";
import { followData, sendChanges } from "./sync";

export function startKeeper(): void {
  const visitNow = (): void => {
    retries.clear();
    queueMicrotask(visitAll);
  };
  reachableApps.subscribe(visitNow);
  openSessions.subscribe(visitNow);
  let timer: ReturnType<typeof setTimeout> | undefined;
  copies.subscribe(() => {
    clearTimeout(timer);
    timer = setTimeout(visitAll, OTHER_TAB_MS);
  });
  setInterval(visitAll, FIRST_PAUSE_MS);
}

/** One app at a time, since a host closes a device's oldest app channel when it has too many. */
async function visitAll(): Promise<void> {
  if (isVisiting) return;
  isVisiting = true;
  for (let next = nextDue(); next; next = nextDue()) {
    const { tile, handle } = next;
    const name = nameOf(handle.key);
    await visit(tile, handle).catch(() => {});
    const pause = Math.min(2 * (retries.get(name)?.pause ?? FIRST_PAUSE_MS / 2), REFRESH_MS);
    if (handle.current && isDue(handle.current, tile)) retries.set(name, { pause, at: performance.now() + pause });
    else retries.delete(name);
  }
  isVisiting = false;
}

/** Changes go before downloads. */
function nextDue(): { tile: Tile; handle: CopyHandle } | undefined {
  const due = reachableApps.value.flatMap((tile) => {
    const copy = copyOf([tile.host.id, tile.app.id]);
    const name = nameOf([tile.host.id, tile.app.id]);
    const isPaused = performance.now() < (retries.get(name)?.at ?? 0);
    if (!copy?.queue || isPaused || openSessions.value.has(name) || !isDue(copy, tile)) return [];
    return [{ tile, handle: new CopyHandle([copy.host, copy.app], copy.queue) }];
  });
  return due.find(({ handle }) => handle.current?.changes.length) ?? due[0];
}

function isDue({ changes, data, files }: Copy, { host, app }: Tile): boolean {
  const isStale = !data || Math.abs(Date.now() - data.currentAt) > REFRESH_MS;
  const version = host.known.apps.find(({ id }) => id === app.id)?.version;
  return changes.length > 0 || isStale || files?.version !== version;
}

async function visit({ host, app }: Tile, handle: CopyHandle): Promise<void> {
  const done = new AbortController();
  const { signal } = done;
  const tunnel = new Tunnel(
    () => host.known,
    app,
    signal,
    () => {},
  );
  try {
    const link = await new Promise<Link>((resolve, reject) => {
      followData(tunnel, handle, signal, resolve).then(reject, reject);
    });
    await sendChanges(tunnel, handle, signal);
    await downloadFiles(tunnel, handle, link, signal);
  } finally {
    done.abort();
  }
}

let isVisiting = false;
/** For each app that was still due after a visit. */
const retries = new Map<string, { pause: number; at: number }>();

/** Time for a tab that has the app open to send its own change. */
const OTHER_TAB_MS = 1000;
const FIRST_PAUSE_MS = 5000;
/** How old a closed app's data may get while wicket is open and the host is online. */
const REFRESH_MS = 5 * 60_000;
