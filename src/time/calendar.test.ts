import fc from "fast-check";
import { expect, it } from "vitest";
import { firstDayOf, monthOf, monthOfYear, weekdayOf, yearOf } from "./calendar.ts";

const DAY = 86_400_000;

function agreesWithDate(day) {
  const date = new Date(day * DAY);
  const month = monthOf(day);
  return (
    yearOf(month) === date.getUTCFullYear() &&
    monthOfYear(month) === date.getUTCMonth() &&
    day - firstDayOf(month) + 1 === date.getUTCDate() &&
    weekdayOf(day) === date.getUTCDay()
  );
}

it("agrees with Date on every day of a 400-year cycle", () => {
  const days = Array.from({ length: 146_097 }, (_, index) => Date.UTC(1900, 0) / DAY + index);
  expect(days.filter((day) => !agreesWithDate(day))).toEqual([]);
});

it("agrees with Date over its whole range", () => {
  const days = fc.integer({ min: -100_000_000, max: 100_000_000 });
  fc.assert(fc.property(days, agreesWithDate), { seed: 1, numRuns: 2000, examples: [[-100_000_000], [100_000_000]] });
});
