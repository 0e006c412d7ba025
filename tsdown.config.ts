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
  logLevel: "warn",
  checks: { legacyCjs: false },
});
