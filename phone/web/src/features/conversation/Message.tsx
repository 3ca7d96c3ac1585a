import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import type { Conversation } from "../../client/runs/conversation";
import type { Outbox, OutgoingState } from "../../client/runs/outbox";
import { Icon } from "../../components/Icon";
import { Text } from "../../components/Text";
import type { MessageId } from "../../generated/protocol";

interface Props {
  id: MessageId;
  text: string;
  /** The device that sent it, where the log says. */
  by?: string;
  hasImage: boolean;
  state: OutgoingState;
  outbox: Outbox;
  /** Whether a message that was not delivered can be put back into the box. */
  mayEdit: boolean;
  onSendAgain?: () => void;
}

/** A message from a device, and how far it has come. */
export function Message({ id, text, by, hasImage, state, outbox, mayEdit, onSendAgain }: Props): JSX.Element {
  const isLost = state.kind === "failed" || state.kind === "unconfirmed";
  const progress = state.kind === "failed" ? `Failed: ${state.reason}` : STATES[state.kind];
  return (
    <Bubble text={text} note={by ? `${by} · ${progress}` : progress} look={state.kind} hasImage={hasImage}>
      {isLost && mayEdit && (
        <div class="remedies slim">
          <button type="button" class="secondary" onClick={() => outbox.takeBack({ id, text })}>
            Edit
          </button>
          {state.kind === "unconfirmed" && (
            <button type="button" class="secondary" disabled={outbox.isBusy} onClick={onSendAgain}>
              Send again
            </button>
          )}
        </div>
      )}
    </Bubble>
  );
}

/** This tab's messages that the log does not show. */
export function OwnMessages({ conversation }: { conversation: Conversation }): JSX.Element {
  const { host, outbox, transcript, maySend } = conversation;
  const unlogged = outbox.messages.filter(({ id }) => !transcript.hasMessage(id));
  return (
    <div aria-live="polite">
      {unlogged.map((message) => (
        <div class="entry" key={message.id}>
          <Message
            {...message}
            hasImage={message.image !== undefined}
            outbox={outbox}
            mayEdit={maySend && host.status.is === "online"}
            onSendAgain={() => void outbox.sendAgain(message)}
          />
        </div>
      ))}
    </div>
  );
}

interface BubbleProps {
  text: string;
  note: string;
  look?: OutgoingState["kind"];
  hasImage?: boolean;
  children?: ComponentChildren;
}

/** The user's words. A long text, such as a pasted log, is folded. */
export function Bubble({ text, note, look = "delivered", hasImage, children }: BubbleProps): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const start = isOpen ? text : [...text.split("\n", MAX_LINES).join("\n")].slice(0, MAX_CHARACTERS).join("");
  return (
    <div class={`from-user ${look}`}>
      <div class="bubble">
        {hasImage && (
          <p class="quiet">
            <Icon name="photo" /> Image
          </p>
        )}
        <p class="said">
          <Text of={start === text ? text : `${start}…`} />
        </p>
        {start !== text && (
          <button type="button" class="plain link" onClick={() => setOpen(true)}>
            Show all
          </button>
        )}
      </div>
      <p class="note">
        <Text of={note} />
      </p>
      {children}
    </div>
  );
}

const STATES = {
  vouching: "Waiting for your passkey…",
  sending: "Sending…",
  unconfirmed: "Not confirmed by the computer",
  queued: "Queued",
  delivered: "Delivered",
};
const MAX_LINES = 12;
const MAX_CHARACTERS = 800;
