import { describe, expect, test } from "vitest";
import { cluster } from "../cluster/fixtures/cluster.ts";
import { at, EVERY_SECOND, fail, HOUR, stores } from "../scheduler/fixtures/rig.ts";

describe.each([...stores, ["SQLite", (options) => cluster().node("a", options)]])("backfill on %s", (_, rig) => {
  test("runs the slots with no success, oldest first, and a failed one under its own id", async () => {
    const { add, run, clock } = rig({ errorHandler() {} });
    const { task, slots, runs } = add({ name: "job", cron: EVERY_SECOND }, 0, (_, call) => call === 2 && fail());
    await run(3500);
    await task.backfill({ from: at(-1000), to: at(HOUR) });
    await clock.advance(100);
    expect(slots).toEqual([1000, 2000, 3000, -1000, 0, 2000]);
    expect(runs.at(-1)).toMatchObject({ id: runs[1].id, attempt: 2 });
    expect(await task.backfill({ from: at(-1000), to: at(HOUR) })).toEqual([]);
  });

  test("asked for twice at once, runs each slot once, in the phase of a fixed rate", async () => {
    const { add, run, clock } = rig();
    const { task, slots } = add({ name: "job", fixedRate: HOUR }, 10);
    await run(100);
    const range = { from: at(-2.5 * HOUR), to: at(100) };
    await Promise.all([task.backfill(range), task.backfill(range)]);
    await clock.advance(1000);
    expect(slots).toEqual([0, -2 * HOUR, -HOUR]);
  });

  test.each([
    [{ cron: EVERY_SECOND }, { from: at(-HOUR), to: at(0) }, "at most 1000 slots"],
    [{ cron: EVERY_SECOND }, { from: at(0), to: at(-1) }, "ends before it starts"],
    [{ fixedDelay: 1000 }, { from: at(-HOUR), to: at(0) }, "only a cron task"],
  ])("refuses %j over %j", async (schedule, range, message) => {
    const { add, run } = rig();
    const { task } = add({ name: "job", ...schedule });
    await run(0);
    await expect(task.backfill(range)).rejects.toThrow(message);
  });
});
