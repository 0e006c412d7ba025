// Starts a pool thread when the package runs from its TypeScript source. The build makes this file from worker.ts.
import { register as registerCommonJs } from "tsx/cjs/api";
import { register as registerEsm } from "tsx/esm/api";

registerCommonJs();
registerEsm();
globalThis[Symbol.for("springtick.tsx")] = Promise.resolve();
await import("./worker.ts");
