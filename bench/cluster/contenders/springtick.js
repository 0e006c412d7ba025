import { TaskScheduler } from "../../../dist/index.mjs";
import { postgresStore } from "../../../dist/postgres.mjs";
import { sqliteStore } from "../../../dist/sqlite.mjs";
import { inBatches, range } from "../batches.js";

export const HANDLER = "work";

export const storeAt = (url) => (url.startsWith("postgres:") ? postgresStore(url) : sqliteStore(url));
export const schedulerAt = (url) => new TaskScheduler({ store: storeAt(url) });
export const taskOf = (n, schedule) => ({ name: `task-${n}`, handler: HANDLER, data: { n }, ...schedule });

export async function open(url) {
  const scheduler = schedulerAt(url);
  await scheduler.tasks({ limit: 1 });
  const create = (tasks, schedule) =>
    inBatches(range(tasks), (batch) => scheduler.create(batch.map((n) => taskOf(n, schedule))));
  return {
    addOneOffs: (tasks) => create(tasks, { at: Date.now() }),
    addEverySecond: (tasks, from) => create(tasks, { cron: "* * * * * *", startAt: from }),
    timeToAdd: (tasks) => tasks / 15,
    async work(handler) {
      scheduler.handler(HANDLER, (run) => handler(run.data.n, run.scheduledAt.getTime()));
      await scheduler.start();
    },
    close: () => scheduler.stop(),
  };
}
