import type { Store } from "../stores/store.ts";
import type { Alarms } from "../time/alarms.ts";
import type { Clock } from "../time/clock.ts";
import type { Timeline } from "../time/timeline.ts";
import type { Codes } from "./codes.ts";
import type { ExecutorSet } from "./executors.ts";
import type { Ledger } from "./ledger.ts";
import type { Settings } from "./options.ts";
import type { Reporter } from "./reporter.ts";
import type { Results } from "./results.ts";

/** What the services of one scheduler share. */
export interface Parts {
  readonly settings: Settings;
  readonly store: Store;
  readonly clock: Clock;
  readonly timeline: Timeline;
  readonly alarms: Alarms;
  readonly ledger: Ledger;
  readonly codes: Codes;
  readonly executors: ExecutorSet;
  readonly results: Results;
  readonly reporter: Reporter;
}
