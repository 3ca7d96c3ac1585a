import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    // Some tests run the app's own client outside a browser, and Node 20 has WebSockets only on request.
    execArgv: "WebSocket" in globalThis ? [] : ["--experimental-websocket"],
    include:
      mode === "measure"
        ? ["benches/*.ts"]
        : ["phone/web/test/*.test.ts", "tests/{browser,agents,apps,network}/*.test.ts"],
    // Each file drives a browser and several processes of its own, and a measurement wants the machine to itself.
    maxWorkers: mode === "measure" ? 1 : 2,
    testTimeout: 90_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 }, requireAssertions: true },
  },
}));
