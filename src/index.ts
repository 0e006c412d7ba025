export * from "./executors/index.ts";
export type { Duration } from "./time/duration.ts";
