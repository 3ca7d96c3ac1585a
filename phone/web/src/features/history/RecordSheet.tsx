import type { JSX } from "preact";
import { Code } from "../../components/Code";
import { Facts } from "../../components/Facts";
import { decidingRules, type Entry, headline } from "../../components/Records";
import { Scroller } from "../../components/Scroller";
import { Sheet } from "../../components/Sheet";
import { Text } from "../../components/Text";
import { navigate } from "../../router";

/** All that a record holds. */
export function RecordSheet({ of: { host, record }, onClose }: { of: Entry; onClose(): void }): JSX.Element {
  const run = host.activity.runs?.get(record.run ?? "");
  const facts = {
    When: new Date(record.at).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }),
    Agent: record.agent ?? undefined,
    Project: record.project ?? undefined,
    Fleet: record.fleet ?? undefined,
    Computer: host.known.card.name,
    Device: record.device ?? undefined,
    Rule: decidingRules(record).join(", "),
  };
  return (
    <Sheet title={headline(record)} onClose={onClose}>
      <Scroller>
        {record.what && <Code text={record.what} />}
        {record.feedback && (
          <div>
            <h3 class="caption">The agent was told</h3>
            <p class="said">
              <Text of={record.feedback} />
            </p>
          </div>
        )}
        <Facts of={facts} />
      </Scroller>
      <footer>
        {run && (
          <button type="button" class="secondary" onClick={() => navigate("run", { host: host.id, id: run.id })}>
            Open run
          </button>
        )}
        <button type="button" class="primary" onClick={onClose}>
          Close
        </button>
      </footer>
    </Sheet>
  );
}
