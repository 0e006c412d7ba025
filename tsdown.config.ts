import { defineConfig } from "tsdown";

const library = {
  index: "src/index.ts",
  "springtick-worker": "src/executors/threads/worker.ts",
  cron: "src/cron/index.ts",
  testing: "src/testing/index.ts",
};

export default defineConfig({
  entry: library,
  // The CLI shares the ES module's chunks, so it and the user's files load one copy of the library.
  format: { esm: { entry: { ...library, cli: "src/cli/main.ts" } }, cjs: {} },
  target: "node20.19",
  dts: true,
  // Only the used parts of these are bundled: loading them whole would add a quarter to the time of an import.
  deps: { onlyBundle: ["valibot", "fastest-levenshtein"] },
  // Left alone, the CommonJS helpers land in index.cjs, which every other entry then requires, in a cycle.
  outputOptions: { codeSplitting: { groups: [{ name: "helpers", test: /rolldown\/runtime/ }] } },
  logLevel: "warn",
  checks: { legacyCjs: false },
});
