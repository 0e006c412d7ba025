import assert from "node:assert/strict";
import { springtick } from "./contenders.js";

export async function measure(_contender, { tasks }) {
  const { TaskScheduler } = await springtick();
  const scheduler = new TaskScheduler();
  const runs = new Uint8Array(tasks);
  const allRan = Promise.withResolvers();
  let left = tasks;
  scheduler.handler("count", ({ data }) => {
    runs[data.n]++;
    if (--left === 0) allRan.resolve();
  });
  const now = Date.now();
  const oneOffs = Array.from(runs, (_, n) => ({ name: `one-off-${n}`, handler: "count", at: now - n, data: { n } }));

  const start = performance.now();
  await scheduler.create(oneOffs);
  const created = performance.now();
  await scheduler.start();
  await allRan.promise;
  await scheduler.stop();
  const drained = performance.now();

  assert.deepEqual(new Set(runs), new Set([1]), "each one-off must run once");
  return { create: (tasks / (created - start)) * 1000, drain: (tasks / (drained - created)) * 1000 };
}
