import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { at, EVERY_5S, EVERY_SECOND, fail, HOUR, history, rig, watched } from "../scheduler/fixtures/rig.ts";
import { StoreError } from "../stores/durable-store.ts";
import { sqliteStore } from "../stores/sqlite/index.ts";
import { cluster } from "./fixtures/cluster.ts";

describe.each([
  ["another node", true],
  ["a scheduler that is never started", false],
])("from %s", (_, started) => {
  /** A task that only `worker` has the code for, and the other's handle on it. */
  async function remote(schedule, duration = 0, finish = undefined) {
    const { node, run, clock } = cluster({ errorHandler() {} });
    const [worker, other] = [node("worker"), node("other")];
    const job = worker.add({ name: "job", ...schedule }, duration, finish);
    await run(started ? [worker, other] : [worker]);
    return { ...job, clock, worker, other, task: other.scheduler.task("job") };
  }

  test("the status and the history show a run that is going on", async () => {
    const { task, other } = await remote({ fixedRate: 5000 }, 1000);
    expect(await task.status()).toMatchObject({ state: "running", running: 1, nextExecution: at(5000) });
    expect(await task.runs()).toMatchObject([{ status: "running", node: "worker", attempt: 1 }]);
    expect(await other.scheduler.tasks()).toMatchObject([{ name: "job", state: "running" }]);
  });

  test("a task is paused and resumed", async () => {
    const { task, clock } = await remote({ cron: EVERY_SECOND });
    await task.pause();
    await clock.advance(2500);
    await task.resume();
    await clock.advance(1000);
    expect(await history(task)).toEqual(["1000 skipped paused x2", "3000 succeeded"]);
  });

  test("a task is rescheduled and reset", async () => {
    const { task, clock, slots } = await remote({ cron: EVERY_5S });
    await task.reschedule(EVERY_SECOND);
    await clock.advance(2500);
    await task.reset();
    await clock.advance(3000);
    expect(slots).toEqual([1000, 2000, 5000]);
  });

  test("a task is cancelled", async () => {
    const { task, clock, slots } = await remote({ cron: EVERY_SECOND });
    expect([await task.cancel(), await task.cancel()]).toEqual(["cancelled", "notFound"]);
    await clock.advance(3000);
    expect(slots).toEqual([]);
  });

  test("a trigger is asked again", async () => {
    let next = at(HOUR);
    const { task, clock, slots } = await remote({ trigger: (context) => (context.lastCompletion ? null : next) });
    next = at(2000);
    await task.refresh();
    await clock.advance(3000);
    expect(slots).toEqual([2000]);
  });

  test("runNow passes its data, and gives the result", async () => {
    const { task, clock } = await remote({ cron: "-" }, 100, (run) => run.data * 2);
    const result = watched((await task.runNow(21)).result());
    await clock.advance(2000);
    expect(result.value).toBe(42);
  });

  test("a one-off's failure is its result, until a rerun succeeds", async () => {
    const { task, clock, runs } = await remote({ at: at(1000) }, 0, (_, call) => (call === 1 ? fail() : "done"));
    const first = watched(task.result());
    await clock.advance(2000);
    expect(first.error.message).toBe("boom");

    const second = watched((await task.rerun(runs[0].id)).result());
    await clock.advance(2000);
    expect([second.value, await task.result()]).toEqual(["done", "done"]);
    expect(runs[1]).toMatchObject({ id: runs[0].id, attempt: 2, scheduledAt: at(1000) });
  });

  test("the result of a one-off that is cancelled meanwhile is a rejection", async () => {
    const { task, clock, worker } = await remote({ at: at(HOUR) });
    const result = watched(task.result());
    await clock.advance(100);
    await worker.scheduler.task("job").cancel();
    await clock.advance(2000);
    expect(result.error.name).toBe("RunCancelledError");
  });

  test("the result of a one-off that is replaced meanwhile is not that of its successor", async () => {
    const { clock, worker, other } = await remote({ cron: "-" });
    worker.scheduler.handler("echo", (run) => run.data);
    await worker.scheduler.create({ name: "r", handler: "echo", at: at(HOUR), data: "first" });
    const result = watched(other.scheduler.task("r").result());
    await clock.advance(100);
    await worker.scheduler.create({ name: "r", handler: "echo", at: at(0), data: "second" }, { ifExists: "replace" });
    await clock.advance(2000);
    expect(result.error.name).toBe("RunCancelledError");
    expect(await other.scheduler.task("r").result()).toBe("second");
  });

  test("past slots are backfilled", async () => {
    const { task, clock, slots } = await remote({ cron: "0 0 * * * *" }, 0, (run) => +run.scheduledAt);
    const handles = await task.backfill({ from: at(-2 * HOUR), to: at(-1) });
    const results = watched(Promise.all(handles.map((handle) => handle.result())));
    await clock.advance(2000);
    expect(slots).toEqual([-2 * HOUR, -HOUR]);
    expect(results.value).toEqual([+at(-2 * HOUR), +at(-HOUR)]);
  });

  test("a reminder that is created again after it has fired is kept, and fires once", async () => {
    const { clock, worker, other } = await remote({ cron: "-" });
    const remind = worker.job();
    worker.scheduler.handler("remind", remind);
    const create = () => other.scheduler.create({ name: "r", handler: "remind", at: at(1000) }, { ifExists: "keep" });
    expect((await create()).created).toEqual(["r"]);
    await clock.advance(5000);
    expect((await create()).kept).toEqual(["r"]);
    await clock.advance(5000);
    expect(remind.slots).toEqual([1000]);
  });
});

test("a rerun that is overtaken by another node's takes the next attempt number", async () => {
  const { node, run, clock } = cluster();
  const [worker, distant] = [node("worker"), node("distant")];
  const { task, runs } = worker.add({ name: "job", at: at(0) });
  await run([worker]);
  distant.link.fault = (name) => {
    if (name === "history") distant.link.latency = () => 100;
  };
  const late = watched(distant.scheduler.task("job").rerun(runs[0].id));
  await clock.advance(150);
  await task.rerun(runs[0].id);
  await clock.advance(3000);
  expect([late.error, runs.map(({ attempt }) => attempt)]).toEqual([undefined, [1, 2, 3]]);
});

test("a cancel that fails leaves the task running", async () => {
  const { node, run, clock } = cluster();
  const a = node("a");
  const { task, slots } = a.add({ name: "job", cron: EVERY_SECOND });
  await run([a]);
  a.link.fault = () => "request";
  await expect(task.cancel()).rejects.toThrow(StoreError);
  a.link.fault = () => undefined;
  await clock.advance(2000);
  expect(slots).toEqual([1000, 2000]);
});

describe("a task that a transaction keeps locked", () => {
  async function withLock(until) {
    const { node, run, clock, database } = cluster();
    const a = node("a");
    const [locked, free] = ["locked", "free"].map((name) => a.add({ name, cron: "-" }).task);
    await run([a]);
    const { save } = database;
    database.save = async (tasks) => {
      const refused = tasks.filter(({ name }) => name === "locked" && clock.now() < at(until));
      if (refused.length > 0) await clock.sleep(100);
      return [...refused, ...(await save(tasks.filter((task) => !refused.includes(task))))];
    };
    return { clock, locked, free };
  }

  test("does not hold up changes to others, and takes its own in order", async () => {
    const { clock, locked, free } = await withLock(5000);
    const first = watched(locked.reschedule({ priority: 1 }));
    await clock.advance(500);
    const [second, other] = [locked.reschedule({ priority: 2 }), free.pause()].map(watched);
    await clock.advance(1000);
    expect([first, second, other].map(({ settled }) => settled)).toEqual([false, false, true]);
    await clock.advance(4000);
    expect([first, second]).toEqual([{ settled: true }, { settled: true }]);
    expect((await locked.status()).options.priority).toBe(2);
  });

  test("fails in the end, and alone", async () => {
    const { clock, locked, free } = await withLock(HOUR);
    const [refused, other] = [locked.pause(), free.pause()].map(watched);
    await clock.advance(20_000);
    expect(refused.error.message).toMatch(/"locked" could not be saved/);
    expect(other).toEqual({ settled: true });
  });
});

test("history is pruned to its limits, but for the last failure", async () => {
  const { node, run } = cluster({ history: { perTask: 3 }, errorHandler() {} });
  const a = node("a");
  const { task } = a.add({ name: "job", cron: EVERY_SECOND, maxRuns: 20 }, 0, (_, call) => call === 2 && fail());
  await run([a], 90_000);
  expect(await history(task)).toEqual(["2000 failed", "18000 succeeded", "19000 succeeded", "20000 succeeded"]);
});

test("namespaces keep tasks of one name apart in one file", async () => {
  const folder = mkdtempSync(join(tmpdir(), "springtick-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const open = (namespace, clock) => rig({ clock, store: sqliteStore(join(folder, "tasks.db"), { namespace }) });
  const shop = open("shop");
  const blog = open("blog", shop.clock);
  const jobs = [shop, blog].map(({ add }) => add({ name: "job", cron: EVERY_SECOND }));
  await shop.run(0);
  await blog.run(1000);
  await jobs[0].task.pause();
  await shop.clock.advance(1000);
  await Promise.all([shop.scheduler.stop(), blog.scheduler.stop()]);
  expect(jobs.map(({ slots }) => slots)).toEqual([[1000], [1000, 2000]]);
});
