// opencode kills a command at its timeout, and one that crosses wicket's sandbox first waits for a person.
// Other commands keep their timeout, so that one which hangs does not hold up the run.
const MAY_CROSS = /\b(git\b.*\b(push|pull|fetch|clone|ls-remote|submodule)|gh|glab|wicket\b.*\boutside)\b/s;
const TIMEOUT_MS = 24 * 60 * 60 * 1000;

export const WicketCrossing = async () => ({
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool === "bash" && MAY_CROSS.test(args.command)) args.timeout = TIMEOUT_MS;
  },
});
