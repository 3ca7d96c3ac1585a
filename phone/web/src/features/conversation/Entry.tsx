import type { JSX } from "preact";
import type { Conversation } from "../../client/runs/conversation";
import type { Row } from "../../client/runs/rows";
import { Icon } from "../../components/Icon";
import { Markdown } from "../../components/markdown/Markdown";
import { Text } from "../../components/Text";
import { moment } from "../../text/format";
import { Call } from "./Call";
import { Bubble, Message } from "./Message";

interface Props {
  row: Row;
  above?: Row;
  conversation: Conversation;
  folder: string;
}

/** One row of a conversation. A subagent's rows are set in, under its name. */
export function Entry({ row, above, conversation, folder }: Props): JSX.Element {
  const start = row.subagent ? conversation.transcript.find(`subagent ${row.subagent}`) : undefined;
  const isNamedAbove = row.subagent === (above?.kind === "subagent" ? above.id : above?.subagent);
  return (
    <div class={row.subagent ? "entry of-subagent" : "entry"}>
      {row.subagent && !isNamedAbove && row.kind !== "subagent" && (
        <p class="caption">
          <Text of={start?.kind === "subagent" ? start.name : "Subagent"} />
        </p>
      )}
      <Content row={row} conversation={conversation} folder={folder} />
    </div>
  );
}

function Content({ row, conversation, folder }: Props): JSX.Element {
  switch (row.kind) {
    case "request":
      return <Bubble text={row.text} note={`${row.subagent ? "Its task" : "Your request"} · ${moment(row.at)}`} />;
    case "message":
      return <Message {...row} hasImage={row.has_image} outbox={conversation.outbox} mayEdit={conversation.maySend} />;
    case "words":
      return <Markdown source={row.text} isBare />;
    case "call":
      return <Call row={row} folder={folder} turned={conversation.turned} />;
    case "subagent":
      return <Remark icon="branch" label="Subagent" text={row.name} />;
    case "notice":
      return <Remark icon="warning" label="Notice" text={row.text} />;
    case "skipped":
      return <Remark icon="dash" label="Skipped" text={row.reason} />;
    case "unknown":
      return <Remark icon="dash" label="Skipped" text="This app is too old to show this entry." />;
  }
}

/** What is neither the user's nor the model's words. */
function Remark({
  icon,
  label,
  text,
}: {
  icon: "branch" | "warning" | "dash";
  label: string;
  text: string;
}): JSX.Element {
  return (
    <p class={icon === "warning" ? "aside caveat" : "aside"}>
      <Icon name={icon} />
      <span>
        <strong>{label}</strong> <Text of={text} />
      </span>
    </p>
  );
}
