import { availableParallelism } from "node:os";
import type { ResourceLimits } from "node:worker_threads";
import * as v from "valibot";
import type { Duration } from "../../time/duration.ts";
import { OptionError, type Rules, readOptions } from "../../validation/options.ts";
import * as rules from "../../validation/rules.ts";
import { DEFAULT_QUEUE_CAPACITY, type Limits } from "../admission.ts";
import { countOrInfinity, type ExecutorOptions, executorRules, type InMilliseconds } from "../options.ts";
import type { AnyThreadTask } from "./thread-task.ts";

export interface ThreadPoolTaskExecutorOptions extends ExecutorOptions<AnyThreadTask> {
  /** How many threads are started, as tasks need them, before any task waits. Default: one for each core. */
  corePoolSize?: number;
  /** How many threads there may be once the queue is full. Default: `corePoolSize`. */
  maxPoolSize?: number;
  /** How long a thread beyond the core may be idle before it ends. Default 1 minute. */
  keepAlive?: Duration;
  /** Whether core threads end after `keepAlive` too. Default false. */
  allowCoreThreadTimeOut?: boolean;
  /** A thread's name is this and a number. Default `"springtick-"`. */
  threadNamePrefix?: string;
  /** Each thread's memory limits, as for `new Worker()`. */
  resourceLimits?: ResourceLimits;
  /** How long a thread may take to start up, import a module or turn to its next task. Default 1 minute. */
  startTimeout?: Duration;
}

export type PoolSizes = Pick<ThreadPoolTaskExecutorOptions, "corePoolSize" | "maxPoolSize" | "queueCapacity">;
export type PoolSettings = InMilliseconds<
  ThreadPoolTaskExecutorOptions,
  "awaitTermination" | "keepAlive" | "startTimeout"
>;

export const POOL = "ThreadPoolTaskExecutor";

export const sizeRules: Rules<PoolSizes> = {
  corePoolSize: rules.integer(0),
  maxPoolSize: countOrInfinity(1),
  queueCapacity: countOrInfinity(0),
};

export function readPoolOptions(options: unknown): PoolSettings {
  const megabytes = v.optional(v.pipe(v.number(), v.gtValue(0)));
  const limits = ["maxOldGenerationSizeMb", "maxYoungGenerationSizeMb", "codeRangeSizeMb", "stackSizeMb"] as const;
  const poolRules: Rules<PoolSettings> = {
    ...executorRules<AnyThreadTask>(),
    ...sizeRules,
    keepAlive: rules.durationOrZero,
    allowCoreThreadTimeOut: rules.boolean,
    threadNamePrefix: rules.text,
    resourceLimits: {
      expected: `an object with positive numbers for any of ${limits.join(", ")}`,
      schema: v.strictObject(v.entriesFromList(limits, megabytes)),
    },
    startTimeout: rules.duration,
  };
  return readOptions(POOL, poolRules, options);
}

export function limitsOf({ corePoolSize, maxPoolSize, queueCapacity = DEFAULT_QUEUE_CAPACITY }: PoolSizes): Limits {
  const core = corePoolSize ?? Math.min(availableParallelism(), maxPoolSize ?? Infinity);
  const max = maxPoolSize ?? Math.max(core, 1);
  if (max < core) throw new OptionError(`${POOL}: maxPoolSize must be at least corePoolSize (${core}); got ${max}.`);
  return { core, max, queueCapacity };
}
