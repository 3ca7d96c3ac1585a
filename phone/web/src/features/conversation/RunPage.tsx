import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Waiting } from "../../client/host";
import { Banners } from "../../components/Banners";
import { GuardedButton } from "../../components/GuardedButton";
import { Icon } from "../../components/Icon";
import { LayoutShift } from "../../components/layout-shift";
import { Text } from "../../components/Text";
import { Branch, Where } from "../../components/Where";
import { leaveScreen, navigate } from "../../router";
import { lacksRight } from "../../text/rights";
import { useAnswering } from "../prompts/use-answering";
import { RunSummary } from "../runs/RunSummary";
import { mayStop, stateOf } from "../runs/state";
import { stopBanner } from "../runs/stop-banners";
import { SandboxSheet } from "../sandbox/SandboxSheet";
import { SandboxStrip } from "../sandbox/SandboxStrip";
import { EndLine } from "../start/EndLine";
import { ResumeBox } from "../start/ResumeBox";
import { Composer } from "./Composer";
import { Entries } from "./Entries";
import { OwnMessages } from "./Message";
import { RunBar } from "./RunBar";
import { RunFoot } from "./RunFoot";
import { StopSheet } from "./StopSheet";
import { useReadingPlace } from "./use-reading-place";
import type { RunProps } from "./WithRun";

/** A run's conversation, with its prompts at the end and the message box below. */
export function RunPage({ phone, conversation, run }: RunProps): JSX.Element {
  const { host, transcript, mayRead, maySend } = conversation;
  const [ownSheet, setOwnSheet] = useState<"stop" | "sandbox">();
  const closeSheet = (): void => setOwnSheet(undefined);
  const inbox = phone.inbox();
  const own = inbox.filter((waiting) => waiting.host === host && waiting.prompt.context?.run === run.id);
  // The conversation already shows a finished turn's words, and the message box takes the reply.
  const finished = mayRead && maySend ? own.find(({ prompt }) => prompt.request.action.kind === "finished") : undefined;
  const cards = own.filter((waiting) => waiting !== finished);
  const { moved, layout, card, sheet } = useAnswering(phone, own, ownSheet !== undefined);
  const { area, content, isFarUp, toEnd } = useReadingPlace(own.length > 0 ? moved : undefined);
  const state = stateOf(host, run);
  const stop = host.stops.of(run.id);
  const isUnfollowed = transcript.first !== undefined && !transcript.isFollowed && !transcript.hasEarlier;
  const composer = <Composer conversation={conversation} run={run} prompts={own} onSend={toEnd} />;

  return (
    <LayoutShift.Provider value={moved}>
      <div class="screen">
        <RunBar
          title={<Text of={run.project || run.fleet} />}
          subtitle={
            <>
              <span class={`status ${state.tone}`}>{state.label}</span>
              <Branch name={run.branch} />
            </>
          }
          elsewhere={inbox.length - own.length}
          onBack={leaveScreen}
        >
          {mayRead && (
            <button type="button" class="plain tab" onClick={() => navigate("changes", { host: host.id, id: run.id })}>
              <Icon name="changes" />
              Changes
            </button>
          )}
          <button
            type="button"
            class="plain tab stop"
            disabled={!mayStop(host, run)}
            onClick={() => setOwnSheet("stop")}
          >
            <Icon name="stop" />
            Stop
          </button>
        </RunBar>
        {run.sandbox && (
          <SandboxStrip
            conversation={conversation}
            run={run.id}
            sandbox={run.sandbox}
            onShow={() => setOwnSheet("sandbox")}
          />
        )}
        <main
          class={run.state === "working" ? "conversation working" : "conversation"}
          ref={area}
          // biome-ignore lint/a11y/noNoninteractiveTabindex: Safari scrolls by keyboard only what has the focus.
          tabIndex={0}
          aria-label="Conversation"
        >
          <div ref={content}>
            {!transcript.hasEarlier && <Where {...run} host={host} />}
            {(!mayRead || isUnfollowed) && (
              <section class="panel run" aria-label="Summary">
                <RunSummary run={run} />
                <p class="quiet">{mayRead ? UNFOLLOWED : lacksRight(host, "read conversations")}</p>
              </section>
            )}
            {mayRead && <Entries conversation={conversation} folder={run.folder} />}
            <OwnMessages conversation={conversation} />
            <RunFoot conversation={conversation} run={run} />
            {run.sandbox && <EndLine host={host} run={run} />}
            {stop && <Banners of={[stopBanner(host, stop)]} />}
            {/* The oldest is lowest, as in the inbox, so a new one moves nothing. */}
            {[...cards].reverse().map((waiting) => card(waiting, "in_run"))}
            {finished && <FinishedLine waiting={finished} layout={layout} />}
          </div>
        </main>
        <div class="above-box">
          {isFarUp && (
            <button type="button" class={cards.length > 0 ? "to-end urgent" : "to-end"} onClick={toEnd}>
              <Icon name="down" />
              {cards.length > 0 ? `${cards.length} waiting` : "Latest"}
            </button>
          )}
        </div>
        {run.sandbox ? (
          <ResumeBox conversation={conversation} run={run}>
            {composer}
          </ResumeBox>
        ) : (
          composer
        )}
        {sheet}
        {ownSheet === "stop" && <StopSheet host={host} run={run} onClose={closeSheet} />}
        {ownSheet === "sandbox" && run.sandbox && (
          <SandboxSheet conversation={conversation} run={run.id} sandbox={run.sandbox} onClose={closeSheet} />
        )}
      </div>
    </LayoutShift.Provider>
  );
}

function FinishedLine({ waiting, layout }: { waiting: Waiting; layout: string }): JSX.Element {
  const { host, prompt, sending } = waiting;
  const dismiss = () => host.answer(waiting, { decision: "deny", feedback: null, choices: [], accepts_cut: false });
  return (
    <div class="always slim">
      <span class="quiet">This turn is in your inbox.</span>
      {host.may("answer", prompt.fleet) && (
        <GuardedButton
          layout={layout}
          look="plain"
          disabled={host.status.is !== "online" || !!sending}
          onPress={dismiss}
        >
          Dismiss
        </GuardedButton>
      )}
    </div>
  );
}

const UNFOLLOWED = "The computer has no conversation for this run yet, so this is a summary.";
