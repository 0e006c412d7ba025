import { setTimeout as realSleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { OptionError } from "../index.ts";
import { at, DAY, EVERY_5S, history, never, rig, T0 } from "../scheduler/fixtures/rig.ts";
import { ManualClock } from "./index.ts";

it.each([T0, at(0), "2030-01-01T08:00:00+08:00"])("starts at %j, and moves only when told to", async (start) => {
  const clock = new ManualClock(start);
  await realSleep(2);
  expect(clock.now()).toBe(T0);
  await clock.advance("1m30s");
  expect(clock.now()).toBe(T0 + 90_000);
});

it("wakes sleepers in order, each at its own time, those that fall asleep on the way too", async () => {
  const clock = new ManualClock(0);
  const woken = [];
  const nap = (time) => clock.sleep(time).then(() => woken.push(clock.now()));
  nap(30);
  nap(10).then(() => nap(10));
  nap(31);
  await clock.advance(30);
  expect(woken).toEqual([10, 20, 30]);
});

it("rejects a sleep whose signal is aborted, before or during it", async () => {
  const clock = new ManualClock(0);
  const controller = new AbortController();
  const asleep = clock.sleep("1h", { signal: controller.signal });
  controller.abort("enough");
  await expect(asleep).rejects.toBe("enough");
  await expect(clock.sleep("1h", { signal: controller.signal })).rejects.toBe("enough");
});

it.each([
  ["1h", 3_600_000],
  ["-10m", -600_000],
  [-5, -5],
])("steps the wall clock alone by %j", async (step, change) => {
  const clock = new ManualClock(T0);
  const woken = clock.sleep("1s").then(() => clock.now());
  clock.step(step);
  await clock.advance("2s");
  expect(await woken).toBe(T0 + change + 1000);
});

it("adds up advances that are made together", async () => {
  const clock = new ManualClock(0);
  await Promise.all([clock.advance(10), clock.advance(20)]);
  expect(clock.now()).toBe(30);
});

it("refuses what is not a time", async () => {
  const clock = new ManualClock(0);
  await expect(clock.advance(-1)).rejects.toThrow(OptionError);
  await expect(clock.sleep("soon")).rejects.toThrow(OptionError);
  expect(() => clock.step("5 bananas")).toThrow(OptionError);
  expect(() => new ManualClock("yesterday")).toThrow(OptionError);
});

it("sets no timers in an idle year", async () => {
  let timers = 0;
  class CountingClock extends ManualClock {
    setTimer(...args) {
      timers++;
      return super.setTimer(...args);
    }
  }
  const { add, run, clock } = rig({ clock: new CountingClock(T0) });
  const { starts } = add("@yearly");
  await run(0);
  timers = 0;
  await clock.advance("364d");
  expect(timers).toBe(0);
  await clock.advance("1d");
  expect(starts).toEqual([365 * DAY]);
});

it("lets a handler finish its real work before time moves on", async () => {
  const { add, run } = rig({ clock: new ManualClock(T0, { patience: "1m" }) });
  const { task } = add({ cron: EVERY_5S, timeout: "1s" }, 100, () => realSleep(5));
  await run("11s");
  expect(await history(task)).toEqual(["5000 succeeded", "10000 succeeded"]);
});

it("does not wait for ever for a handler that never returns", async () => {
  const { add, run } = rig({ clock: new ManualClock(T0) });
  const { task } = add({ cron: EVERY_5S, timeout: "1s" }, 0, never);
  await run("11s");
  expect(await history(task)).toEqual(["5000 timedOut", "10000 timedOut"]);
});
