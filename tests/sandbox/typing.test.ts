/** The real agents' terminal UIs under `wicket run`, with messages from the phone and a second terminal. */

import { expect, test } from "vitest";
import { followedRun, made } from "../support/agents";
import { CONFINED_AGENTS, type ConfinedAgent, setUpAgent } from "../support/agents/confined";
import { desk } from "../support/agents/desk";
import { sandboxHost } from "../support/sandbox";

const SLOW = { timeout: 90_000 };

test.for(Object.entries<ConfinedAgent>(CONFINED_AGENTS))(
  "%s takes a message as the user's own words, and goes on in another terminal",
  { timeout: 300_000 },
  async ([name, agent]) => {
    const { world, host, phone } = await sandboxHost({ "notes.txt": "Not attached\n" });
    const model = await setUpAgent(world, agent, [
      { say: "The first answer." },
      { when: "touch ran", steps: [{ say: "The second answer." }] },
      { when: "After the draft", steps: [{ say: "The third answer." }] },
      { when: "From the second", steps: [{ say: "The fourth answer." }] },
    ]);
    const first = await desk(world, host, { env: model.env });
    // A terminal that tells its colours gets another input box from Codex and Copilot.
    first.tmux("set", "-g", "window-style", "fg=#dddddd,bg=#101418");
    first.enter(`wicket run ${agent.args.map((word) => `'${word}'`).join(" ")}`);
    await expect.poll(first.screen, SLOW).toContain("The first answer.");
    const run = await followedRun(world, phone);
    await expect.poll(run.info).toMatchObject({ state: "finished", steering: { as_user: true } });

    const words = "!touch ran\nand read @notes.txt, 謝謝";
    await run.send("--wait", "1s", "--", words);
    await expect.poll(first.screen, SLOW).toContain("The second answer.");
    await expect.poll(run.info).toMatchObject({ state: "finished", messages: [{ state: { kind: "delivered" } }] });
    expect(model.requests().replaceAll("\\", "")).toContain(words);
    expect(model.requests()).not.toMatch(/from their phone|Not attached|tagged_files/);
    expect(made(world, "ran")).toBe(false);

    // Claude Code has another way in, and opencode needs no typing.
    if (name === "codex" || name === "copilot") {
      first.press("-l", "half");
      await expect.poll(first.screen).toContain("half");
      await run.send("--wait", "1s", "After the draft");
      await expect.poll(run.info).toMatchObject({ steering: { as_user: false } });
      expect(first.screen()).not.toContain("After the draft");
      first.press("C-u");
      await expect.poll(first.screen, SLOW).toContain("The third answer.");
      expect(model.requests()).not.toContain("half");
    }

    const second = await desk(world, host, { rows: 40 });
    second.enter(`wicket attach ${run.id}`);
    await expect.poll(second.screen).toContain("The second answer.");
    second.press("-l", "\x1b[200~From the second\x1b[201~");
    await expect.poll(second.screen).toContain("From the second");
    second.press("Enter");
    await expect.poll(second.screen, SLOW).toContain("The fourth answer.");
    second.press("C-z");
    await expect.poll(second.screen).toContain("The run goes on");
    first.press("Space");
    await expect.poll(first.screen).toContain("The fourth answer.");
  },
);
