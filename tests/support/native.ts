import { expect } from "vitest";
import { World } from "./world";

/** A host with a paired native client, and short ways to use that. */
export async function hostWithPhone(world = new World()) {
  const host = await world.host();
  const phone = await host.pairNative();
  const prompts = () => phone("prompts").all();
  const next = async () => (await phone("prompts", "--wait").all())[0];
  return {
    world,
    host,
    phone,
    prompts,
    next,
    /** Waits for the next prompt, checks it, and answers it. */
    async answer(expected: object, ...answer: string[]) {
      const prompt = await next();
      expect(prompt).toMatchObject(expected);
      await phone("answer", prompt.id, ...answer).all();
    },
    runs: () => phone("runs").all(),
    /** Each decision, such as "allow policy". */
    async decisions() {
      const kinds = ["allow", "deny", "unanswered"].flatMap((kind) => ["--kind", kind]);
      return (await host.run(["audit", ...kinds]).all()).map(({ kind, by }) => `${kind} ${by}`);
    },
  };
}
