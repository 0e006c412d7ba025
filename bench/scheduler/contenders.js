// Each gives `add(cron, handler)`, which gives a handle, and `cancel(handle)`, through the library's public API.
// Ours works in a named zone. The peers are given none, and the host's is UTC, which is their quickest.

export const springtick = () => import("../../dist/index.mjs");

export async function startedScheduler() {
  const { TaskScheduler } = await springtick();
  const scheduler = new TaskScheduler({ zone: "America/New_York" });
  await scheduler.start();
  return scheduler;
}

const CONTENDERS = {
  async springtick() {
    const scheduler = await startedScheduler();
    return { add: (cron, handler) => scheduler.schedule(handler, cron), cancel: (task) => task.cancel() };
  },

  // Its other scheduler polls, and searches an array for each task that is added.
  async "cron-schedule"() {
    const { parseCronExpression } = await import("cron-schedule");
    const { TimerBasedCronScheduler: timers } = await import("cron-schedule/schedulers/timer-based.js");
    return {
      add: (cron, handler) => timers.setInterval(parseCronExpression(cron), handler),
      cancel: (handle) => timers.clearTimeoutOrInterval(handle),
    };
  },

  async croner() {
    const { Cron } = await import("croner");
    return { add: (cron, handler) => new Cron(cron, handler), cancel: (job) => job.stop() };
  },

  async cron() {
    const { CronJob } = await import("cron");
    // It warns of each late firing, and by default drops those that are 250 ms late.
    console.warn = () => {};
    return {
      add: (cronTime, onTick) => CronJob.from({ cronTime, onTick, start: true, threshold: 1000 }),
      cancel: (job) => job.stop(),
    };
  },

  async "node-cron"() {
    const { schedule } = await import("node-cron");
    return {
      add: (cron, handler) => schedule(cron, handler, { suppressMissedWarning: true }),
      cancel: (task) => task.destroy(),
    };
  },
};

export function load(contender) {
  process.env.TZ = "UTC";
  return CONTENDERS[contender]();
}
