import { PgBoss } from "pg-boss";
import { inBatches, range } from "../batches.js";

const QUEUE = "work";
/** Half a second is its shortest interval. */
const BATCHED = { batchSize: 1000, burstWhenBatchFull: true, pollingIntervalSeconds: 0.5, localConcurrency: 2 };

export async function open(url) {
  const boss = new PgBoss(url);
  boss.on("error", console.error);
  await boss.start();
  await boss.createQueue(QUEUE);
  return {
    /** Its schedules go by the minute, so it is given each slot's job beforehand. */
    async addEverySecond(tasks, from, until) {
      for (let slot = from; slot < until; slot += 1000) {
        const jobs = range(tasks).map((n) => ({ data: { n, slot }, startAfter: new Date(slot) }));
        await inBatches(jobs, (batch) => boss.insert(QUEUE, batch));
      }
    },
    timeToAdd: (tasks, seconds) => (tasks * seconds) / 30,
    work: (handler) =>
      boss.work(QUEUE, BATCHED, async (jobs) => {
        for (const { data } of jobs) handler(data.n, data.slot);
      }),
    close: () => boss.stop(),
  };
}
