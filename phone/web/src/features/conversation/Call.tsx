import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { ItemOf, Row } from "../../client/runs/rows";
import { Icon } from "../../components/Icon";
import { Text } from "../../components/Text";
import type { Action } from "../../generated/protocol";
import { size } from "../../text/format";
import { ActionView } from "../prompts/ActionView";
import { Diff } from "../prompts/Diff";
import { Counts } from "./Counts";
import { countLines, diffOf, gistOf, plainOutput } from "./calls";

interface Props {
  row: Extract<Row, { kind: "call" }>;
  folder: string;
  /** Remembers the folds, since a row that is out of sight is not drawn. */
  turned: Set<string>;
}

/** A tool call, folded to one line. A failure shows the end of its output, and a short edit its diff. */
export function Call({ row: { key, call, result }, folder, turned }: Props): JSX.Element {
  const [isTurned, setTurned] = useState(turned.has(key));
  const turn = (): void => {
    if (!turned.delete(key)) turned.add(key);
    setTurned(!isTurned);
  };
  const gist = useMemo(() => call && gistOf(call, folder), [call, folder]);
  const counts = useMemo(() => call && countLines(diffOf(call.action)), [call]);
  const output = useMemo(() => plainOutput(result?.output ?? ""), [result]);
  const hasFailed = result !== undefined && (result.failed || Boolean(result.exit_code));
  const isOpen = isTurned !== (counts !== undefined && counts.lines <= SHORT_DIFF && !hasFailed);
  const [look, icon] = !result
    ? (["open", "clock"] as const)
    : hasFailed
      ? (["failed", "cross"] as const)
      : (["done", "check"] as const);
  const end = hasFailed && !isOpen ? endOf(output) : "";
  // What an edit that worked returns only repeats its diff.
  const showsOutput = isOpen && result && (hasFailed || !counts);

  return (
    <div class={`call ${look}`}>
      <button type="button" class="plain" aria-expanded={isOpen} onClick={turn}>
        <Icon name={icon} />
        <span class="what literal">
          {gist?.verb && <strong>{<Text of={gist.verb} />} </strong>}
          <Text of={gist?.subject ?? "The result of an earlier call"} />
        </span>
        {counts && !hasFailed ? <Counts {...counts} /> : <span class="verdict">{verdictOf(result, hasFailed)}</span>}
      </button>
      {isOpen && call && !gist?.isWhole && (
        <div class="unfolded">
          <Whole action={call.action} />
          {call.cut > 0 && <p class="quiet">{size(call.cut)} of this call are not shown.</p>}
        </div>
      )}
      {end && <Output text={end} />}
      {end && end !== output && (
        <button type="button" class="plain fold" onClick={turn}>
          <Icon name="unfold" />
          Show all of the output
        </button>
      )}
      {showsOutput && (output ? <Output text={output} /> : <p class="unfolded quiet">No output.</p>)}
      {showsOutput && result.cut > 0 && <p class="unfolded quiet">{size(result.cut)} from the middle are not shown.</p>}
      {isOpen && !result && !counts && <p class="unfolded quiet">No result has been logged.</p>}
    </div>
  );
}

function Whole({ action }: { action: Action }): JSX.Element {
  if (action.kind === "edit") return <Diff diff={action.diff} />;
  if (action.kind !== "questions") return <ActionView action={action} />;
  const lines = action.questions.flatMap(({ text, options }) => [text, ...options.map(({ label }) => `• ${label}`)]);
  return (
    <p class="prose">
      <Text of={lines.join("\n")} />
    </p>
  );
}

function Output({ text }: { text: string }): JSX.Element {
  return (
    <pre class="output literal">
      <Text of={text} />
    </pre>
  );
}

function verdictOf(result: ItemOf<"result"> | undefined, hasFailed: boolean): JSX.Element | string {
  if (!result) return <span class="spoken">No result yet</span>;
  if (result.exit_code !== null) return `exit ${result.exit_code}`;
  return hasFailed ? "Failed" : <span class="spoken">Done</span>;
}

/** Where a failing command usually says what went wrong. */
function endOf(output: string): string {
  const end = [...output.split("\n").slice(-END_LINES).join("\n")].slice(-END_CHARACTERS).join("");
  return end === output ? end : `…\n${end}`;
}

/** In lines: about half a screen. */
const SHORT_DIFF = 14;
const END_LINES = 12;
const END_CHARACTERS = 900;
