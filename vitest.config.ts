import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["phone/web/test/*.test.ts", "tests/{browser,agents}/*.test.ts"],
    // Each file drives a browser and several processes of its own.
    fileParallelism: false,
    testTimeout: 90_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000 }, requireAssertions: true },
  },
});
