// Each gives a function that submits one task and gives a promise of its result. Ours runs on its defaults.

import { fileURLToPath } from "node:url";

const THREADS = 2;
const CONCURRENCY = 16;
const workFile = new URL("work.js", import.meta.url);
const ours = () => import("../../dist/index.mjs");
const decorated = () => import("./decorated.js");

// The peers are timed with one task at a time on each thread, as ours runs them, and with tasks sent ahead ("eager"),
// which is faster for tiny tasks but leaves them stuck behind a long one.
const AHEAD = 64;
const fixedSize = { minThreads: THREADS, maxThreads: THREADS };

const poolifier = (options) => async (name) => {
  const { FixedThreadPool } = await import("poolifier");
  const file = fileURLToPath(new URL("poolifier-worker.js", import.meta.url));
  const pool = new FixedThreadPool(THREADS, file, { enableEvents: false, ...options });
  return (input) => pool.execute(input, name);
};

const piscina = (concurrentTasksPerWorker) => async (name) => {
  const { Piscina, FixedQueue } = await import("piscina");
  const tuning = { concurrentTasksPerWorker, taskQueue: new FixedQueue(), recordTiming: false };
  const pool = new Piscina({ filename: workFile.href, name, ...fixedSize, ...tuning });
  return (input) => pool.run(input);
};

const tinypool = (concurrentTasksPerWorker) => async (name) => {
  const { Tinypool } = await import("tinypool");
  const pool = new Tinypool({ filename: workFile.href, name, ...fixedSize, concurrentTasksPerWorker });
  return (input) => pool.run(input);
};

export const POOLS = {
  async springtick(name, viaAsync) {
    const { ThreadPoolTaskExecutor, threadTask } = await ours();
    const pool = new ThreadPoolTaskExecutor({ corePoolSize: THREADS });
    if (viaAsync) return (await decorated()).throughAsync(pool, name);
    const task = threadTask(workFile, name);
    return (input) => pool.submit(task, input);
  },
  poolifier: poolifier({ enableTasksQueue: true }),
  "poolifier eager": poolifier({}),
  piscina: piscina(1),
  "piscina eager": piscina(AHEAD),
  tinypool: tinypool(1),
  "tinypool eager": tinypool(AHEAD),
};

export const QUEUES = {
  async springtick(task, viaAsync) {
    const { SimpleAsyncTaskExecutor } = await ours();
    const executor = new SimpleAsyncTaskExecutor({ concurrencyLimit: CONCURRENCY });
    if (viaAsync) return (await decorated()).throughAsync(executor, "promised");
    return (input) => executor.submit(task, input);
  },
  async "p-queue"(task) {
    const { default: PQueue } = await import("p-queue");
    const queue = new PQueue({ concurrency: CONCURRENCY });
    return (input) => queue.add(() => task(input));
  },
  async fastq(task) {
    const { default: fastq } = await import("fastq");
    const queue = fastq.promise(task, CONCURRENCY);
    return (input) => queue.push(input);
  },
};
