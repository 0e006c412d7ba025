import { availableParallelism } from "node:os";
import type { ThreadPoolTaskExecutorOptions } from "./threads/pool-options.ts";
import { ThreadPoolTaskExecutor } from "./threads/thread-pool-task-executor.ts";

type Options = ThreadPoolTaskExecutorOptions;

/** Thread pools under the names that the JDK gives them. Any other option of the pool can be given last. */
export interface PoolPresets {
  /** This many threads, and a queue. */
  newFixedThreadPool(threads: number, options?: Options): ThreadPoolTaskExecutor;
  /** One thread, which runs tasks in the order in which they came. */
  newSingleThreadExecutor(options?: Options): ThreadPoolTaskExecutor;
  /** No queue: a thread for each task at once, up to 64, which ends after a minute without work. */
  newCachedThreadPool(options?: Options): ThreadPoolTaskExecutor;
  /** A thread for each core, unless told otherwise, which ends after a minute without work. */
  newWorkStealingPool(parallelism?: number, options?: Options): ThreadPoolTaskExecutor;
}

export const Executors: PoolPresets = {
  newFixedThreadPool: (threads, options) =>
    new ThreadPoolTaskExecutor({ corePoolSize: threads, maxPoolSize: threads, ...options }),
  newSingleThreadExecutor: (options) => Executors.newFixedThreadPool(1, options),
  newCachedThreadPool: (options) =>
    new ThreadPoolTaskExecutor({ corePoolSize: 0, maxPoolSize: 64, queueCapacity: 0, ...options }),
  newWorkStealingPool: (parallelism = availableParallelism(), options = {}) =>
    Executors.newFixedThreadPool(parallelism, { allowCoreThreadTimeOut: true, ...options }),
};
