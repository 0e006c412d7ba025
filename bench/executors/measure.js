import assert from "node:assert/strict";
import { cpuTime, liveBytes } from "../harness/measure.js";
import { POOLS, QUEUES } from "./contenders.js";
import * as work from "./work.js";

const TASKS = { ...work };
const WARM_UP = 400;
const DURATION = 1000;

/** For each task, what makes the nth input. */
const INPUTS = {
  tiny: () => (n) => n,
  record: () => (n) => ({ a: n, b: 1 }),
  nested: () => (n) => [n],
  megabyte: () => always(new Uint8Array(2 ** 20)),
  compute: (rounds) => always(rounds),
};

const always = (value) => () => value;

export async function measure(contender, { on, task, inFlight, queued, rounds, viaAsync }) {
  const perform = TASKS[task];
  const submit = await (on === "threads"
    ? POOLS[contender](task, viaAsync)
    : QUEUES[contender](async (n) => perform(n), viaAsync));
  const inputOf = INPUTS[task](rounds);
  assert.deepEqual(await submit(inputOf(1)), perform(inputOf(1)));
  const submitNth = (n) => submit(inputOf(n));
  await steady(submitNth, inFlight, WARM_UP);
  return queued ? burst(submitNth, queued) : steady(submitNth, inFlight, DURATION);
}

/** Keeps this many tasks in flight. The clock is read now and then, so that reading it is not what is measured. */
async function steady(submitNth, inFlight, duration) {
  const start = performance.now();
  const cpuAtStart = cpuTime();
  let submitted = 0;
  let over = false;
  const submitter = async () => {
    while (!over) {
      if (submitted % 32 === 0) over = performance.now() - start > duration;
      await submitNth(submitted++);
    }
  };
  await Promise.all(Array.from({ length: inFlight }, submitter));
  return { perSecond: (submitted / (performance.now() - start)) * 1000, cpu: (cpuTime() - cpuAtStart) / submitted };
}

/** Submits all the tasks at once. The time that it takes to weigh them is left out. */
async function burst(submitNth, count) {
  const bytesAtStart = liveBytes();
  const start = performance.now();
  const results = Array.from({ length: count }, (_, n) => submitNth(n));
  const submitting = performance.now() - start;
  const bytes = (liveBytes() - bytesAtStart) / count;
  const resumed = performance.now();
  await Promise.all(results);
  return { perSecond: (count / (submitting + performance.now() - resumed)) * 1000, bytes };
}
