import type { JSX } from "preact";
import type { Waiting } from "../../client/host";
import { Markdown } from "../../components/markdown/Markdown";
import { Text } from "../../components/Text";

interface Props {
  waiting: Waiting;
  /** Whether the card may grow, which it does upwards. With another card above it, that would move buttons. */
  mayGrow: boolean;
}

/** The request that a prompt serves, and the agent's last words. They go below the action, and are no part of it. */
export function Context({ waiting: { host, prompt, words }, mayGrow }: Props): JSX.Element | null {
  const request = prompt.context?.request;
  if (!request && !(words && mayGrow)) return null;
  // The words can come at any time, so they share a fixed room with the request.
  const keepsRoom = !mayGrow && host.may("read", prompt.fleet);
  return (
    <div class={keepsRoom ? "context fixed" : "context"}>
      {request && (
        <p class="asked">
          <strong>You asked</strong> <Text of={request} />
        </p>
      )}
      {words && (
        <blockquote>
          <strong>The agent’s last words</strong>
          <div class="words">
            <Markdown source={words} isBare />
          </div>
        </blockquote>
      )}
    </div>
  );
}
