import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises";
import { setEnvironmentData } from "node:worker_threads";
import fc from "fast-check";
import { expect, test } from "vitest";
import { newPool, task } from "./fixtures/support.ts";

const weighted = (weights) =>
  fc.oneof(...Object.entries(weights).map(([value, weight]) => ({ weight, arbitrary: fc.constant(value) })));

const step = fc.record({
  action: weighted({ tiny: 3000, nested: 500, throw: 200, sleep: 40, poll: 20, exit: 3, timer: 2, spin: 1 }),
  option: weighted({ none: 12, signal: 3, timeout: 1, transfer: 1 }),
  afterwards: weighted({ nothing: 900, abort: 60, turn: 30, catchUp: 6, resize: 2 }),
  dice: fc.nat(1000),
});

/** The errors that a task may end with, given what it does and what was done to it. */
function allowedErrors({ action, timeout, aborted }) {
  return [
    "TaskRejectedError",
    action === "throw" && "Error",
    (action === "exit" || action === "timer") && "ThreadExitError",
    timeout && "TimeoutError",
    aborted && "AbortError",
  ];
}

test.each([
  [1, "abort"],
  [2, "discardOldest"],
  [3, "discard"],
])("under random load every task settles once and none runs twice (seed %i, %s)", async (seed, policy) => {
  const steps = fc.sample(step, { seed, numRuns: 5000, unbiased: true });
  const runs = new Int32Array(new SharedArrayBuffer(4 * steps.length));
  setEnvironmentData("runs", runs);
  const uncaught = [];
  const pool = newPool({
    corePoolSize: 2,
    maxPoolSize: 3,
    queueCapacity: 300,
    rejectedExecutionHandler: policy,
    uncaughtExceptionHandler: (error) => uncaught.push(error),
  });
  const submissions = [];
  const abortable = [];

  for (const [id, { action, option, afterwards, dice }] of steps.entries()) {
    const endless = action === "spin" || action === "poll";
    const submission = { id, action, timeout: endless || option === "timeout" ? 1 + (dice % 5) : undefined };
    const controller = option === "signal" ? new AbortController() : undefined;
    const transferList = option === "transfer" ? [new ArrayBuffer(8)] : undefined;
    const options = { timeout: submission.timeout, signal: controller?.signal, transferList };
    submission.outcome = Promise.allSettled([pool.submitWith(options, task("act"), id, action, transferList)]);
    submissions.push(submission);
    if (controller) abortable.push({ submission, controller });

    if (afterwards === "abort" && abortable.length > 0) {
      const chosen = abortable.at(-1 - (dice % Math.min(abortable.length, 20)));
      chosen.submission.aborted = true;
      chosen.controller.abort();
    }
    if (afterwards === "turn") await turn();
    if (afterwards === "catchUp") while (pool.stats().queued > 0) await sleep(1);
    if (afterwards === "resize")
      pool.resize({ corePoolSize: dice % 2, maxPoolSize: 1 + (dice % 3), queueCapacity: dice });
  }
  await pool.shutdown();

  for (const submission of submissions) {
    const { id, action } = submission;
    const [{ status, value, reason }] = await submission.outcome;
    if (status === "fulfilled") expect([value, runs[id]]).toEqual([action === "nested" ? [id] : id, 1]);
    else {
      expect(allowedErrors(submission), `task ${id}: ${reason.message}`).toContain(reason.name);
      expect(runs[id]).toBeLessThanOrEqual(reason.name === "TaskRejectedError" ? 0 : 1);
    }
  }
  const { completed, failed, rejected, active, queued, poolSize } = pool.stats();
  expect([completed + failed + rejected, active, queued, poolSize]).toEqual([steps.length, 0, 0, 0]);
  expect(completed).toBeGreaterThan(steps.length / 4);
  expect(uncaught).toEqual([]);
});
