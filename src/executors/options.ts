import type { Transferable } from "node:worker_threads";
import type { Duration } from "../time/duration.ts";
import type { Rule, Rules } from "../validation/options.ts";
import * as rules from "../validation/rules.ts";
import type { TaskRejectedError } from "./errors.ts";

/**
 * Decides what becomes of a task for which there is no room. If it returns a promise, such as another executor's,
 * that is the task's outcome. If it throws, the submission fails with that error. Otherwise the task is discarded.
 */
export type RejectedExecutionHandler<Task> = (task: Task, args: unknown[]) => unknown;

/**
 * Is called when a task is submitted, and returns the function to call in its place when its turn comes.
 * Both happen on the submitting thread, in the submitter's async context.
 */
export type TaskDecorator = (run: () => unknown) => () => unknown;

/** The options that both kinds of executor take. */
export interface ExecutorOptions<Task> {
  /** How many tasks may wait. Default 1,000,000; `0` and `Infinity` are allowed. */
  queueCapacity?: number;
  /** What to do with a task for which there is no room. Default `"abort"`. */
  rejectedExecutionHandler?: "abort" | "callerRuns" | "discard" | "discardOldest" | RejectedExecutionHandler<Task>;
  taskDecorator?: TaskDecorator;
  /** Whether `shutdown()` lets running and waiting tasks finish. Default true; if false it is `shutdownNow()`. */
  waitForTasksToCompleteOnShutdown?: boolean;
  /** How long `shutdown()` waits before it goes on as `shutdownNow()`. By default there is no limit. */
  awaitTermination?: Duration;
  /** Gets the errors that have no promise to reject, such as those from `execute`. By default they go to stderr. */
  uncaughtExceptionHandler?: (error: unknown) => void;
}

/** The options for one task. Its callbacks are called on the submitting thread. */
export interface SubmitOptions {
  /** Drops the task if it is waiting, and interrupts it if it is running. The promise rejects with the reason. */
  signal?: AbortSignal;
  /** Interrupts the task this long after it starts. The promise rejects with a `TimeoutError`. */
  timeout?: Duration;
  /** Buffers and ports among the arguments that are moved to the thread, not copied. */
  transferList?: readonly Transferable[];
  /** The task has left the queue, its module is loaded, and it is starting. */
  onStart?: () => void;
  /** The task has called `currentTask().postMessage(message)`. */
  onMessage?: (message: unknown) => void;
  /** The executor has refused or dropped the task, which never started. For a refusal, `submitWith` calls it. */
  onRejected?: (error: TaskRejectedError) => void;
}

/** `T` once it has been read: these keys hold milliseconds. */
export type InMilliseconds<T, K extends keyof T> = Omit<T, K> & { [P in K]?: number };
export type ExecutorSettings<Task> = InMilliseconds<ExecutorOptions<Task>, "awaitTermination">;
export type SubmitSettings = InMilliseconds<SubmitOptions, "timeout">;

export function countOrInfinity(least: number): Rule<number> {
  const infinity = rules.satisfying<number>("Infinity", (value) => value === Infinity);
  return rules.either(rules.integer(least), infinity);
}

export function executorRules<Task>(): Rules<ExecutorSettings<Task>> {
  return {
    queueCapacity: countOrInfinity(0),
    rejectedExecutionHandler: rules.either(
      rules.oneOf("abort", "callerRuns", "discard", "discardOldest"),
      rules.callback<RejectedExecutionHandler<Task>>(),
    ),
    taskDecorator: rules.callback(),
    waitForTasksToCompleteOnShutdown: rules.boolean,
    awaitTermination: rules.durationOrZero,
    uncaughtExceptionHandler: rules.callback(),
  };
}

export const submitRules: Rules<SubmitSettings> = {
  signal: rules.withMethods("an AbortSignal", "addEventListener", "throwIfAborted"),
  timeout: rules.duration,
  transferList: rules.satisfying("an array", Array.isArray),
  onStart: rules.callback(),
  onMessage: rules.callback(),
  onRejected: rules.callback(),
};
