import { defineConfig } from "tsdown";

export default defineConfig({
  entry: {
    index: "src/index.ts",
    "springtick-worker": "src/executors/threads/worker.ts",
    cron: "src/cron/index.ts",
    testing: "src/testing/index.ts",
  },
  format: ["esm", "cjs"],
  target: "node20.19",
  dts: true,
  // Left alone, the CommonJS helpers land in index.cjs, which every other entry then requires, in a cycle.
  outputOptions: { codeSplitting: { groups: [{ name: "helpers", test: /rolldown\/runtime/ }] } },
  logLevel: "warn",
  checks: { legacyCjs: false },
});
