// biome-ignore-all lint/correctness/noUndeclaredVariables: the hook's commands and run-hook.js are written above this.
const TIMEOUT_SETTING = "extensionHandlers.toolCallTimeoutMs";
/** Longer than any deadline of wicket's. */
const TIMEOUT_MS = 24 * 60 * 60 * 1000;

export default function (omp) {
  /** What ends each hook that is still running, by its call's id. */
  const pending = new Map();
  let hasBegun = false;
  let hasEnded = false;
  const describe = (event, context, fields) => ({
    hook_event_name: event,
    session_id: context.sessionManager.getSessionId(),
    cwd: context.cwd,
    is_scripted: !context.hasUI,
    ...fields,
  });
  // oh-my-pi does not wait for every handler, so a turn's end could otherwise arrive after the session's.
  let told = Promise.resolve();
  const tell = (event, context, fields) => {
    const payload = describe(event, context, fields);
    told = told.then(async () => {
      await run(wicket.hook, payload).catch(() => {});
    });
    return told;
  };

  // By default oh-my-pi blocks a call whose handler takes 30 s, which is too short to answer on a phone. An override
  // changes no file. If it fails, that limit stays, and a late answer counts as none.
  omp.on("session_start", () => omp.pi.settings.override(TIMEOUT_SETTING, TIMEOUT_MS));

  omp.on("tool_call", async ({ toolName, toolCallId, input }, context) => {
    const call = { tool_name: toolName, tool_use_id: toolCallId, tool_input: input };
    const cancel = new AbortController();
    pending.set(toolCallId, cancel);
    const reply = await run(wicket.screen, describe("PreToolUse", context, call), cancel.signal).catch(() => {});
    pending.delete(toolCallId);
    if (!reply) return { block: true, reason: cancel.signal.aborted ? "The call was cancelled." : cannotStart("omp") };
    if (reply.block !== undefined) return { block: true, reason: reply.block };
  });

  // A handler is not told when oh-my-pi stops waiting for it. Ending the hook takes its prompt off the phone.
  const cancelAll = () => {
    for (const cancel of pending.values()) cancel.abort();
  };
  omp.on("tool_execution_end", ({ toolCallId }) => pending.get(toolCallId)?.abort());

  omp.on("tool_result", ({ toolCallId }, context) => tell("PostToolUse", context, { tool_use_id: toolCallId }));

  omp.on("input", ({ text, source }, context) => {
    hasBegun = true;
    return tell("UserPromptSubmit", context, { prompt: text, source });
  });

  // A request on the command line raises no `input`. A later turn without one is not a person's, and must end no Stop.
  omp.on("before_agent_start", ({ prompt }, context) => {
    const source = hasBegun ? "extension" : "interactive";
    hasBegun = true;
    return tell("UserPromptSubmit", context, { prompt, source });
  });

  omp.on("agent_end", ({ messages, willContinue }, context) => {
    cancelAll();
    // A turn that is cut short by an exit ends after its session.
    if (willContinue || hasEnded) return;
    const last = messages.findLast(({ role }) => role === "assistant");
    if (last?.stopReason === "aborted") return tell("Interrupt", context);
    if (last?.stopReason === "error") return tell("StopFailure", context, { error: last.errorMessage });
    const texts = last?.content.flatMap((part) => (part.type === "text" ? part.text : [])) ?? [];
    return tell("Stop", context, { last_assistant_message: texts.join("\n") });
  });

  omp.on("session_shutdown", (_, context) => {
    hasEnded = true;
    cancelAll();
    return tell("SessionEnd", context);
  });
}
