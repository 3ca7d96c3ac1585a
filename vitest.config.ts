import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

/** These tests hold the product to a time, so they run after the others, on a machine that is not overloaded. */
const LATENCY = "tests/browser/latency/*.test.ts";

const common = {
  // Some tests run the app's own client outside a browser, and Node 20 has WebSockets only on request.
  execArgv: "WebSocket" in globalThis ? [] : ["--experimental-websocket"],
  testTimeout: 180_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 30_000 }, requireAssertions: true },
};

const main = {
  name: "main",
  include: ["phone/web/test/*.test.ts", "tests/{agents,apps,network,sandbox}/*.test.ts", "tests/browser/*/*.test.ts"],
  exclude: [LATENCY],
  // About half of a test's time is spent waiting for the product's timers.
  maxWorkers: Math.min(2 * availableParallelism(), 8),
};

const latency = { name: "latency", include: [LATENCY], maxWorkers: 2, sequence: { groupOrder: 1 } };

/** The agents that the default run does not install. tests/agents/full/run starts these tests. */
const full = {
  include: ["tests/agents/full/*.test.ts", "tests/sandbox/agents.test.ts"],
  maxWorkers: 2,
};

/** They all listen on port 443 of one network namespace. tests/guides/run starts them. */
const guides = { include: ["tests/guides/*.test.ts"], maxWorkers: 1, testTimeout: 600_000 };

/** They need the released binary, which tests/released/run builds. */
const released = { include: ["tests/released/*.test.ts"], maxWorkers: main.maxWorkers };

// A measurement wants the machine to itself.
const measure = { include: ["benches/*.ts"], maxWorkers: 1 };
const link = { include: ["benches/link/*.bench.ts"], maxWorkers: 1 };

export default defineConfig(({ mode }) => {
  if (mode === "measure") return { test: { ...common, ...measure } };
  if (mode === "link") return { test: { ...common, ...link } };
  if (mode === "full") return { test: { ...common, ...full } };
  if (mode === "guides") return { test: { ...common, ...guides } };
  if (mode === "released") return { test: { ...common, ...released } };
  return { test: { projects: [main, latency].map((project) => ({ test: { ...common, ...project } })) } };
});
