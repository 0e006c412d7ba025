export type { Duration } from "./time/duration.ts";
