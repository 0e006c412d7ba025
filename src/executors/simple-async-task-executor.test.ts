import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { setTimeout as sleep, setImmediate as turn } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { currentTask, SimpleAsyncTaskExecutor, TaskRejectedError, TimeoutError, threadTask } from "../index.ts";

const range = (length) => Array.from({ length }, (_, index) => index);
const untilAborted = () => sleep(60_000, undefined, { signal: currentTask().signal });

/** An executor whose one place is taken until `release` is called. */
async function busyExecutor(options = {}) {
  const executor = new SimpleAsyncTaskExecutor({ concurrencyLimit: 1, ...options });
  const release = await new Promise((started) => executor.execute(() => new Promise(started)));
  return { executor, release };
}

test("a task starts after submit has returned, with its arguments", async () => {
  const add = vi.fn((a, b) => a + b);
  const sum = new SimpleAsyncTaskExecutor().submit(add, 1, 2);
  expect(add).not.toHaveBeenCalled();
  expect(await sum).toBe(3);
});

test("tasks start in order, no more at once than the limit, each in its submitter's context", async () => {
  const executor = new SimpleAsyncTaskExecutor({ concurrencyLimit: 3 });
  const request = new AsyncLocalStorage();
  const started = [];
  let running = 0;
  const work = async () => {
    started.push(request.getStore());
    const atOnce = ++running;
    await turn();
    running--;
    return atOnce;
  };
  const all = range(20).map((n) => request.run(n, () => executor.submit(work)));
  expect(executor.stats()).toMatchObject({ active: 3, queued: 17 });
  expect(Math.max(...(await Promise.all(all)))).toBe(3);
  expect(started).toEqual(range(20));
  expect(executor.stats()).toMatchObject({ active: 0, queued: 0, completed: 20 });
});

test("an endless stream of tasks does not shut out timers", async () => {
  const executor = new SimpleAsyncTaskExecutor();
  let fired = false;
  setTimeout(() => {
    fired = true;
  });
  const again = () => fired || executor.execute(again);
  await executor.submit(again);
  await vi.waitUntil(() => executor.stats().active === 0);
  expect(fired).toBe(true);
});

test("failures with no promise, and those of callbacks, go to uncaughtExceptionHandler", async () => {
  const errors = [];
  const executor = new SimpleAsyncTaskExecutor({ uncaughtExceptionHandler: (error) => errors.push(error.name) });
  executor.execute(JSON.parse, "{");
  expect(await executor.submitWith({ onStart: () => [].at(1n) }, () => 1)).toBe(1);
  await expect(executor.submit(decodeURI, "%")).rejects.toThrow(URIError);
  expect(errors).toEqual(["SyntaxError", "TypeError"]);
  expect(executor.stats()).toMatchObject({ completed: 1, failed: 2 });
});

test("a decorator is called at submission, and what it returns runs in the task's place", async () => {
  let user = "ann";
  const taskDecorator = (run) => {
    const submitter = user;
    return () => `${submitter} ran ${run()}`;
  };
  const result = new SimpleAsyncTaskExecutor({ taskDecorator }).submit(String, 7);
  user = "bob";
  expect(await result).toBe("ann ran 7");
});

test("a raised limit starts waiting tasks", async () => {
  const { executor } = await busyExecutor();
  const waiting = executor.submit(() => "ran");
  executor.resize({ concurrencyLimit: 2 });
  expect(await waiting).toBe("ran");
});

describe("when it is full", () => {
  const full = (rejectedExecutionHandler, queueCapacity = 0) =>
    busyExecutor({ rejectedExecutionHandler, queueCapacity });

  test("execute throws, submit rejects, and onRejected hears at once", async () => {
    const { executor } = await full(undefined);
    const onRejected = vi.fn();
    expect(() => executor.execute(() => {})).toThrow(TaskRejectedError);
    const refused = executor.submitWith({ onRejected }, () => {});
    expect(onRejected).toHaveBeenCalledOnce();
    await expect(refused).rejects.toThrow("is full (1 at once, queueCapacity 0)");
    expect(executor.stats().rejected).toBe(2);
  });

  test('"discard" is silent for execute, and settles the promise of submit', async () => {
    const uncaughtExceptionHandler = vi.fn();
    const { executor } = await busyExecutor({
      rejectedExecutionHandler: "discard",
      queueCapacity: 0,
      uncaughtExceptionHandler,
    });
    executor.execute(expect.unreachable);
    await expect(executor.submit(expect.unreachable)).rejects.toMatchObject({ reason: "discarded" });
    expect(uncaughtExceptionHandler).not.toHaveBeenCalled();
  });

  test('"discardOldest" drops the task that has waited longest, or the new one if none waits', async () => {
    const { executor, release } = await full("discardOldest", 2);
    const all = ["a", "b", "c", "d"].map((name) => executor.submit(String, name).catch((error) => error.reason));
    release();
    expect(await Promise.all(all)).toEqual(["discarded", "discarded", "c", "d"]);
    await expect((await full("discardOldest")).executor.submit(String)).rejects.toThrow("discarded");
  });

  test('"callerRuns" runs the task inside the call', async () => {
    const { executor } = await full("callerRuns");
    const task = vi.fn(() => 1);
    const result = executor.submit(task);
    expect(task).toHaveBeenCalledOnce();
    expect(await result).toBe(1);
  });

  test("a function can pass the task on, throw, or let it be discarded", async () => {
    const overflow = new SimpleAsyncTaskExecutor();
    const outcome = async (handler) => (await full(handler)).executor.submit(String, 1).catch((error) => error.name);
    expect(await outcome((task, args) => overflow.submit(task, ...args))).toBe("1");
    expect(await outcome(() => JSON.parse("{"))).toBe("SyntaxError");
    expect(await outcome(() => {})).toBe("TaskRejectedError");
  });
});

test("a TaskRejectedError from the task itself is not taken for a refusal", async () => {
  const onRejected = vi.fn();
  const result = new SimpleAsyncTaskExecutor().submitWith({ onRejected }, () =>
    Promise.reject(new TaskRejectedError("")),
  );
  await expect(result).rejects.toBeInstanceOf(TaskRejectedError);
  expect(onRejected).not.toHaveBeenCalled();
});

describe("interruption", () => {
  test("one signal drops any number of waiting tasks, through one listener", async () => {
    const { executor } = await busyExecutor();
    const controller = new AbortController();
    const { signal } = controller;
    const submit = () => executor.submitWith({ signal }, expect.unreachable).catch((reason) => reason);
    const all = range(100).map(submit);
    expect(getEventListeners(signal, "abort")).toHaveLength(1);
    controller.abort("stop");
    expect(new Set(await Promise.all([...all, submit()]))).toEqual(new Set(["stop"]));
    expect(getEventListeners(signal, "abort")).toHaveLength(0);
    expect(executor.stats().queued).toBe(0);
  });

  test("a timeout counts from the start, and may be of any length", async () => {
    const { executor, release } = await busyExecutor();
    const all = [executor.submitWith({ timeout: 1 }, () => 1), executor.submitWith({ timeout: "30d" }, sleep, 10, 2)];
    await sleep(10);
    release();
    expect(await Promise.all(all)).toEqual([1, 2]);
  });

  test("a task that ignores its timeout is rejected at once, and later loses its place", async () => {
    const executor = new SimpleAsyncTaskExecutor({ concurrencyLimit: 1 });
    await expect(executor.submitWith({ timeout: 1 }, () => new Promise(() => {}))).rejects.toThrow(TimeoutError);
    expect(executor.stats().active).toBe(1);
    expect(await executor.submit(() => "next")).toBe("next");
  });
});

describe("shutdown", () => {
  test("waits for running and waiting tasks, and refuses new ones whatever the policy", async () => {
    const { executor, release } = await busyExecutor({ rejectedExecutionHandler: "callerRuns" });
    executor.execute(turn);
    const done = executor.shutdown();
    expect(() => executor.execute(turn)).toThrow("is shut down");
    release();
    await done;
    expect([executor.isShutdown, executor.stats().completed]).toEqual([true, 2]);
  });

  test.each([{ waitForTasksToCompleteOnShutdown: false }, { awaitTermination: 5 }])(
    "interrupts under %o",
    async (options) => {
      const executor = new SimpleAsyncTaskExecutor({ concurrencyLimit: 1, ...options });
      const all = Promise.allSettled([executor.submit(untilAborted), executor.submit(expect.unreachable)]);
      await turn();
      await executor.shutdown();
      expect((await all).map(({ reason }) => reason.name)).toEqual(["AbortError", "TaskRejectedError"]);
    },
  );
});

test("bad input is refused where it is given", () => {
  expect(() => new SimpleAsyncTaskExecutor({ concurrencyLimit: 0 })).toThrow("concurrencyLimit must be a whole number");
  expect(() => new SimpleAsyncTaskExecutor().submit(threadTask("a.js"))).toThrow("needs a ThreadPoolTaskExecutor");
  expect(() => new SimpleAsyncTaskExecutor({ taskDecorator: (run) => run() }).submit(String)).toThrow(
    "return a function",
  );
});
