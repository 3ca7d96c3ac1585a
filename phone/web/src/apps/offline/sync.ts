/** Keeps a copy's data in step with the host, and sends the changes that wait. */

import * as v from "valibot";
import { MAX_HEAD } from "../../generated/protocol";
import { utf8 } from "../../protocol/bytes";
import { parseJson } from "../../protocol/schemas";
import type { Link } from "../link";
import type { Tunnel } from "../tunnel";
import { type Answer, ask, readBody, readEvents } from "./ask";
import type { CopyHandle } from "./handle";
import { splitObject } from "./json";
import { withApplied, withData, withRefused } from "./queue";

/** Stores the host's values, and each later state of them until the stream ends. `onCurrent` follows the first. */
export async function followData(
  tunnel: Tunnel,
  handle: CopyHandle,
  signal: AbortSignal,
  onCurrent: (link: Link) => void,
): Promise<void> {
  const askingPerson = ask(tunnel, { target: "/.wicket/me" }, signal, readPerson);
  askingPerson.catch(() => {});
  await ask(tunnel, { target: "/.wicket/copy" }, signal, async (answer) => {
    const person = await askingPerson;
    let isFirst = true;
    for await (const json of readEvents(answer, MAX_EVENT)) {
      const { applied } = parseJson(event, json);
      const included = applied?.queue === handle.queue ? applied.number : 0;
      const values = splitObject(splitObject(json).get("values") ?? "{}");
      await handle.edit((copy) => {
        // The answer to a change can overtake an older event. The first event is taken even so, since the host's data
        // may have been restored from a backup.
        if (!isFirst && (!copy.data || included < copy.data.included)) return copy;
        const cookies = isFirst ? answer.cookies : (copy.data?.cookies ?? []);
        return withData(copy, { person, cookies, values, included, currentAt: answer.link.heardAt });
      });
      if (isFirst) onCurrent(answer.link);
      isFirst = false;
    }
  });
}

/**
 * Sends changes until none waits, and fails if one gets no final answer. Call it only once the data is current: a
 * change whose answer was lost could otherwise be refused the second time, and be reported as not saved.
 *
 * Two tabs may send the same change. The host applies it once, and neither tab sends the next before it has an answer.
 */
export async function sendChanges(tunnel: Tunnel, handle: CopyHandle, signal: AbortSignal): Promise<void> {
  for (let change = handle.current?.changes[0]; change; change = handle.current?.changes[0]) {
    const { number, key, body } = change;
    const headers: [string, string][] = [["change-id", `${handle.queue}:${number}`]];
    const question = { target: `/.wicket/data/${key}`, headers, body: utf8(body) };
    const status = await ask(tunnel, question, signal, async (answer) => answer.status);
    if (status === 204) await handle.edit((copy) => withApplied(copy, number));
    else if (isRefusal(status)) await handle.edit((copy) => withRefused(copy, number, status));
    else throw new Error(`The host could not take a change: ${status}`);
  }
}

/** A host that is busy, or cannot write to its disk, may take the change later. */
function isRefusal(status: number): boolean {
  return status >= 400 && status < 500 && status !== 429;
}

async function readPerson(answer: Answer): Promise<string> {
  const json = new TextDecoder().decode(await readBody(answer, MAX_HEAD));
  return parseJson(v.object({ person: v.string() }), json).person;
}

const event = v.object({
  applied: v.nullable(v.object({ queue: v.string(), number: v.number() })),
  values: v.object({}),
});
/** Twice the host's store. */
const MAX_EVENT = 2 * 1024 * 1024;
