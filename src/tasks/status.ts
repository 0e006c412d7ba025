import type { Spec } from "./spec.ts";

/** `waiting` is for the next slot. `orphaned` waits for a node that has its code. `notFound` is a task that was cancelled, or never was. */
export type TaskPhase =
  "waiting" | "running" | "retrying" | "paused" | "disabled" | "orphaned" | "finished" | "notFound";

export interface TaskStatus {
  readonly name: string;
  readonly state: TaskPhase;
  /** A task can be paused while its last run is still going on. */
  readonly paused: boolean;
  /** The next slot. `null` if there is none, if the task is paused, or if it depends on when a run ends. */
  readonly nextExecution: Date | null;
  /** The latest slot that was run or skipped. */
  readonly lastScheduledExecution: Date | null;
  /** How many runs are going on. */
  readonly running: number;
  /** The handler's name, for a task that was made with `create`. */
  readonly handler: string | null;
  /** The options in force, with durations and instants in milliseconds. */
  readonly options: Spec;
  /** The options as its code, configuration or `create` gave them. */
  readonly defined: Spec;
  /** Whether a `reschedule` hides what the task was defined with. */
  readonly rescheduled: boolean;
}

export interface TaskFilter {
  /** Only tasks whose names start with this. */
  prefix?: string;
  /** Only tasks that were created for this handler. */
  handler?: string;
  /** The size of the page, at most 10,000. Default: 100. */
  limit?: number;
  /** The `next` of the page before. */
  after?: string;
}

/** Tasks in order of name. While `next` is set, give it as `after` for the page that follows. */
export type TaskPage = TaskStatus[] & { readonly next: string | undefined };
