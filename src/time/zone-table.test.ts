import { expect, it, vi } from "vitest";
import { ZoneTable } from "./zone-table.ts";

// The table's blocks meet at 0, and at each multiple of this.
const BLOCK = 2 ** 23;

it.each([-1800, -1, 0, 1, 5000])("finds a change at %i, beside the edge of a block", (change) => {
  const forward = new ZoneTable((time) => (time < change ? 0 : 3600));
  expect(forward.spanAt(change - 1)).toMatchObject({ end: change, offset: 0, skipped: 0 });
  expect(forward.spanAt(change)).toMatchObject({ start: change, offset: 3600, skipped: 3600 });

  const back = new ZoneTable((time) => (time < change ? 3600 : 0));
  expect(back.spanAt(change + 3599)).toMatchObject({ offset: 0, skipped: 0, repeatsUntil: change + 3600 });
});

it("finds a change that is undone two days later", () => {
  const table = new ZoneTable((time) => (time >= 1_000_000 && time < 1_172_800 ? 3600 : 0));
  expect(table.spanAt(1_100_000)).toMatchObject({ start: 1_000_000, end: 1_172_800, offset: 3600 });
});

it("reads a block once, and forgets it rather than grow without end", () => {
  const offsetAt = vi.fn(() => 0);
  const table = new ZoneTable(offsetAt);
  const isRemembered = (time) => {
    offsetAt.mockClear();
    table.spanAt(time);
    return offsetAt.mock.calls.length === 0;
  };
  expect([0, BLOCK, 1].map(isRemembered)).toEqual([false, false, true]);
  for (let block = 2; block <= 1024; block++) isRemembered(block * BLOCK);
  expect(isRemembered(0)).toBe(false);
});
