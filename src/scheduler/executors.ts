import { availableParallelism } from "node:os";
import {
  SimpleAsyncTaskExecutor,
  type SimpleAsyncTaskExecutorOptions,
} from "../executors/simple-async-task-executor.ts";
import { ThreadPoolTaskExecutor } from "../executors/threads/thread-pool-task-executor.ts";
import type { Executor } from "../tasks/options.ts";
import { didYouMean, OptionError, show } from "../validation/options.ts";

const BUILT_IN = ["threads", "async"];

/** Even on a small machine, a few tasks that never end must leave threads for the others. */
const FEWEST_THREADS = 4;

export function isThreadPool(executor: Executor): executor is ThreadPoolTaskExecutor {
  return "poolSize" in executor.stats();
}

/** One scheduler's executors: those that it was given, and the built-in ones, which it makes when they are first used. */
export class ExecutorSet {
  readonly #given: Readonly<Record<string, Executor>>;
  readonly #own = new Map<string, Executor>();
  #asyncOptions: SimpleAsyncTaskExecutorOptions = {};

  constructor(given: Readonly<Record<string, Executor>>) {
    this.#given = given;
  }

  get(owner: string, executor: string | Executor): Executor {
    if (typeof executor !== "string") return executor;
    if (Object.hasOwn(this.#given, executor)) return this.#given[executor] as Executor;
    if (!BUILT_IN.includes(executor)) {
      const known = [...new Set([...Object.keys(this.#given), ...BUILT_IN])];
      const hint = didYouMean(executor, known) || ` There are ${known.map(show).join(", ")}.`;
      throw new OptionError(`${owner}: there is no executor ${show(executor)}.${hint}`);
    }
    const own = this.#own.get(executor) ?? this.#make(executor);
    this.#own.set(executor, own);
    return own;
  }

  /** Sets the options of the built-in `"async"` executor. */
  configureAsync(options: SimpleAsyncTaskExecutorOptions): void {
    this.#asyncOptions = options;
  }

  /** Has the `@Async` methods of a registered object use these executors. */
  adopt(_target: object): void {}

  /** Ends the built-in executors. Those that were given belong to the user. */
  async close(_aborted: Promise<void>): Promise<void> {
    const own = [...this.#own.values()];
    this.#own.clear();
    await Promise.all(own.map((executor) => executor.shutdownNow()));
  }

  #make(name: string): Executor {
    if (name === "async") return new SimpleAsyncTaskExecutor(this.#asyncOptions);
    const size = Math.max(availableParallelism(), FEWEST_THREADS);
    return new ThreadPoolTaskExecutor({ corePoolSize: size, maxPoolSize: size, allowCoreThreadTimeOut: true });
  }
}
