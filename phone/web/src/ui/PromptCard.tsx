import type { JSX } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Waiting } from "../client/host";
import { ActionView } from "./ActionView";
import { GuardedButton } from "./GuardedButton";
import { Icon } from "./Icon";
import { Questions } from "./Questions";
import { Scroller } from "./Scroller";
import { Text } from "./Text";
import { useInView } from "./use-in-view";
import { age, countdown, MISFITS, size, wording } from "./words";

interface Props {
  waiting: Waiting;
  /** Changes whenever the card may have moved. */
  layout: string;
  namesHost: boolean;
  onDeny(waiting: Waiting): void;
}

export function PromptCard({ waiting, layout, namesHost, onDeny }: Props): JSX.Element {
  const { host, prompt, sending, misfit } = waiting;
  const { action, details, cut } = prompt.request;
  const [choices, setChoices] = useState<string[]>(action.kind === "questions" ? action.questions.map(() => "") : []);
  const [acceptsCut, setAcceptsCut] = useState(false);
  const [card, header] = [useRef<HTMLElement>(null), useRef<HTMLElement>(null)];
  // A card that has scrolled up to its buttons must not be allowed unread. On a tiny screen it cannot be helped.
  const isInSight =
    useInView(header) || (card.current?.offsetHeight ?? 0) > (card.current?.parentElement?.clientHeight ?? 0);
  const words = wording(action);
  const isCurrent = host.status.is === "online";
  const mayAllow = action.kind !== "unknown" && choices.every(Boolean) && (cut === 0 || acceptsCut);
  const allow = (): void =>
    host.answer(waiting, { decision: "allow", feedback: null, choices, accepts_cut: acceptsCut });
  // A long diff is thousands of nodes, and never changes.
  const body = useMemo(
    () =>
      action.kind === "questions" ? (
        <Questions questions={action.questions} onChange={setChoices} />
      ) : (
        <ActionView action={action} />
      ),
    [action],
  );

  return (
    <article class={isCurrent ? "card" : "card stale"} ref={card}>
      <header ref={header}>
        <h2>
          <strong>
            <Text of={prompt.agent} />
          </strong>{" "}
          {words.wants}
        </h2>
        <Clock waiting={waiting} />
      </header>
      <Scroller>
        <p class="where">
          <span class="chip">
            <Text of={prompt.fleet} />
            {namesHost && (
              <>
                {" "}
                · <Text of={host.known.card.name} />
              </>
            )}
          </span>
          <span class="path">
            <Text of={prompt.folder} />
          </span>
        </p>
        {details.length > 0 && (
          <dl class="details">
            {details.map(({ label, text }) => (
              <div>
                <dt>
                  <Text of={label} />
                </dt>
                <dd>
                  <Text of={text} />
                </dd>
              </div>
            ))}
          </dl>
        )}
        {body}
      </Scroller>
      {prompt.flags.map((flag) => (
        <p class="alert">
          <Icon name="warning" />
          {flag === "hidden_characters"
            ? "Hidden characters are marked above."
            : "This has a warning that needs a newer app. Reload the page."}
        </p>
      ))}
      {cut > 0 && (
        <label class="alert">
          <input
            type="checkbox"
            checked={acceptsCut}
            onChange={(event) => setAcceptsCut(event.currentTarget.checked)}
          />
          <span>
            <strong>Cut: {size(cut)} not shown.</strong> Tick to allow it unseen.
          </span>
        </label>
      )}
      {misfit && (
        <p class="alert" role="alert">
          <Icon name="warning" />
          {MISFITS[misfit]}
        </p>
      )}
      <footer>
        {sending || !isCurrent ? (
          <p class="pending" role="status">
            {sending ? "Sending…" : "You can answer once connected"}
          </p>
        ) : !isInSight ? (
          <button type="button" class="secondary" onClick={() => card.current?.scrollIntoView({ block: "nearest" })}>
            Show this prompt
          </button>
        ) : (
          <>
            <GuardedButton layout={layout} look="secondary" onPress={() => onDeny(waiting)}>
              {words.deny}
            </GuardedButton>
            <GuardedButton layout={layout} look="primary" disabled={!mayAllow} onPress={allow}>
              {words.allow}
            </GuardedButton>
          </>
        )}
      </footer>
    </article>
  );
}

/** The prompt's age and, where its agent will give up, the time left. Both are on the host's clock. */
function Clock({ waiting: { host, prompt } }: { waiting: Waiting }): JSX.Element {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((count) => count + 1), prompt.deadline === null ? 10_000 : 500);
    return () => clearInterval(timer);
  }, [prompt]);
  return (
    <span class="clock">
      {prompt.deadline !== null && <strong>{countdown(prompt.deadline - host.now())} left</strong>}
      <time>{age(host.now() - prompt.asked_at)}</time>
    </span>
  );
}
