import { describe, expect, it } from "vitest";
import { NonRetryableError, TimeoutError } from "../index.ts";
import { at, EVERY_5S, fail, HOUR, history, never, stores } from "../scheduler/fixtures/rig.ts";

describe.each(stores)("on %s", (_, setUp) => {
  describe("retry", () => {
    it.each([
      [undefined, [0]],
      [0, [0]],
      [3, [0, 1000, 3000, 7000]],
      [{ count: 2, delay: 0 }, [0, 0, 0]],
      [{ count: 4, delay: "1s", factor: 3, maxDelay: "5s" }, [0, 1000, 4000, 9000, 14_000]],
      [{ count: 2, delay: "2h" }, [0, 2 * HOUR, 4 * HOUR]],
    ])("%j makes attempts at %j", async (retry, expected) => {
      const { add, run } = setUp();
      const { starts } = add({ at: at(0), retry }, 0, fail);
      await run("1d");
      expect(starts).toEqual(expected);
    });

    it("counts for one slot, with one id, and rising attempts and tokens", async () => {
      const { add, run } = setUp();
      const { runs, task } = add({ cron: EVERY_5S, retry: 2 }, 0, fail);
      await run("14s");
      const tokens = runs.map((each) => each.fencingToken);
      expect(runs.map((each) => each.attempt)).toEqual([1, 2, 3, 1, 2, 3]);
      expect(runs.map((each) => each.id === runs[0].id)).toEqual([true, true, true, false, false, false]);
      expect(tokens).toEqual([...new Set(tokens)].sort((a, b) => a - b));
      expect((await task.runs({ limit: 3 })).map((record) => record.willRetry)).toEqual([false, true, true]);
    });

    it("ends at a success, which is the result", async () => {
      const { add, run, clock } = setUp();
      const { task } = add({ at: at(0), retry: 5 }, 0, ({ attempt }) => (attempt < 2 ? fail() : "done"));
      await run(500);
      expect((await task.status()).state).toBe("retrying");
      await clock.advance("1m");
      expect(await history(task)).toEqual(["0 failed", "0 succeeded"]);
      expect(await task.result()).toBe("done");
    });

    it("ends at a NonRetryableError, or one of a subclass", async () => {
      class Refused extends NonRetryableError {}
      const { add, run } = setUp();
      const { starts } = add({ cron: EVERY_5S, retry: 5 }, 0, () => Promise.reject(new Refused("no")));
      await run("10s");
      expect(starts).toEqual([5000, 10_000]);
    });

    it("counts a fixed delay from the last attempt", async () => {
      const { add, run } = setUp();
      const { starts } = add({ fixedDelay: "5s", retry: 1 }, 100, fail);
      await run("7s");
      expect(starts).toEqual([0, 1100, 6200]);
    });
  });

  describe("timeout", () => {
    it("aborts each attempt, counted from its start, and is retried", async () => {
      const errors = [];
      const { add, run } = setUp({ errorHandler: (error) => errors.push(error) });
      const { starts, runs, task } = add({ at: at(0), timeout: "2s", retry: 1 }, HOUR);
      await run("1m");
      expect(starts).toEqual([0, 3000]);
      expect(await history(task)).toEqual(["0 timedOut", "0 timedOut"]);
      expect(errors).toEqual(runs.map((each) => each.signal.reason));
      await expect(task.result()).rejects.toThrow(TimeoutError);
    });

    it("leaves alone the signal of a run that ended in time", async () => {
      const { add, run } = setUp();
      const { runs, task } = add({ at: at(0), timeout: "2s" }, 1999);
      await run("1m");
      expect([runs[0].signal.aborted, await history(task)]).toEqual([false, ["0 succeeded"]]);
    });

    it("gives a handler that never answers as long again, and then the schedule goes on", async () => {
      const { add, run, clock, heard, logs } = setUp();
      const abandoned = heard("abandoned");
      const { starts, task } = add({ fixedDelay: "1s", timeout: "5s" }, 0, never);
      await run("5s");
      expect([await history(task), abandoned]).toEqual([["0 timedOut"], []]);
      await clock.advance("17s");
      expect(starts).toEqual([0, 11_000, 22_000]);
      expect(abandoned).toHaveLength(2);
      expect(logs).toContainEqual(expect.stringMatching(/^warn: .*abandoned/));
    });

    it.each([
      ["1s", [0, 7000]],
      [false, [0]],
    ])("with abandonAfter %j starts runs at %j", async (abandonAfter, expected) => {
      const { add, run } = setUp();
      const { starts } = add({ fixedDelay: "1s", timeout: "5s", abandonAfter }, 0, never);
      await run("13s");
      expect(starts).toEqual(expected);
    });

    it.each([3000, 30_000])("ignores what a handler returns %i ms in, after its timeout", async (duration) => {
      const { add, run, clock } = setUp();
      const { task } = add({ at: at(0), timeout: "2s" }, 0, () => clock.sleep(duration));
      await run("1m");
      expect(await history(task)).toEqual(["0 timedOut"]);
      await expect(task.result()).rejects.toThrow(/timed out after 2s/);
    });

    it("frees an abandoned run's place in the pool", async () => {
      const { add, run } = setUp({ poolSize: 1 });
      add({ at: at(0), timeout: "1s" }, 0, never);
      const { starts } = add(at(500));
      await run("5s");
      expect(starts).toEqual([2000]);
    });
  });

  it.each([
    [{}, HOUR],
    [{ warnAfter: "1m" }, 60_000],
    [{ warnAfter: "1m", timeout: "5h" }, 60_000],
    [{ warnAfter: false }, undefined],
    [{ timeout: "5h" }, undefined],
  ])("with %j reports a long run as stuck after %s ms, once", async (options, time) => {
    const { scheduler, add, run, clock, logs } = setUp();
    const times = [];
    scheduler.on("stuck", () => times.push(clock.monotonic()));
    const { task } = add({ at: at(0), ...options }, 3 * HOUR);
    await run("4h");
    expect(times).toEqual(time ? [time] : []);
    expect(logs).toEqual(times.map(() => expect.stringContaining("is stuck")));
    expect(await history(task)).toEqual(["0 succeeded"]);
  });
});
