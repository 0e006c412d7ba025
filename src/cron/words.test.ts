import fc from "fast-check";
import { expect, it } from "vitest";
import { casesIn, VALID_FILES } from "./fixtures/cases.ts";
import { schedules } from "./fixtures/schedules.ts";
import { CronExpression } from "./index.ts";
import { cronInWords } from "./words.ts";

const words = (text, dialect?) => cronInWords(CronExpression.parse(text, { zone: "UTC", dialect }));
const SENTENCE = /^(?!.*(undefined|null|NaN|error|%s|\*| {2}))[A-Z].*\w$/;

it.each([
  ["* * * * * *", "Every second"],
  ["0/5 * * * * ?", "Every 5 seconds"],
  ["@hourly", "Every hour"],
  ["@weekly", "At 00:00, only on Sunday"],
  ["0 0 9 * * MON-FRI", "At 09:00, Monday through Friday"],
  ["0 */5 9-17 * * *", "Every 5 minutes, during 09:00-17:59"],
  ["* 1,7 * * *", "Every minute, during 01:00-01:59 and 07:00-07:59"],
  ["* */6 * * *", "Every minute, during hours 0, 6, 12 and 18"],
  ["* */30 * * * *", "Every second, at 0 and 30 minutes past the hour"],
  ["*/45 * * * *", "At 0 and 45 minutes past the hour"],
  ["0 */5 * * *", "At 00:00, 05:00, 10:00, 15:00 and 20:00"],
  ["0 23-1 * DEC-JAN *", "At 00:00, 01:00 and 23:00, only in January and December"],
  ["0 0 * * FRI-MON", "At 00:00, only on Monday and Friday through Sunday"],
  ["0 0 * * */3", "At 00:00, only on Wednesday, Saturday and Sunday"],
  ["0 0 0 * * */3", "At 00:00, only on Monday, Thursday and Sunday"],
  ["0 0 13 * 5", "At 00:00, on day 13 of the month, and also on Friday"],
  ["0 0 0 13 * 5", "At 00:00, on day 13 of the month, but only if it is Friday"],
  ["0 0 */15 * 5", "At 00:00, on days 1, 16 and 31 of the month, but only if it is Friday"],
  ["0 0 1-31 * 5", "At 00:00"],
  ["0 0 LW * *", "At 00:00, on the last weekday of the month"],
  ["0 0 15W,L * *", "At 00:00, on the weekday nearest day 15 and the last day of the month"],
  ["0 0 L-1W * *", "At 00:00, on the weekday nearest the day before the last day of the month"],
  ["0 0 * * 1#2,7L", "At 00:00, only on the second Monday of the month and the last Sunday of the month"],
  ["0 0 0 ? * L 2030-2032", "At 00:00, only on Saturday, only in 2030 through 2032"],
])("says of %s: %s", (text, expected) => {
  expect(words(text)).toBe(expected);
});

it("numbers weekdays by the dialect", () => {
  expect(words("0 0 0 ? * 2", "spring")).toBe("At 00:00, only on Tuesday");
  expect(words("0 0 0 ? * 2", "quartz")).toBe("At 00:00, only on Monday");
});

it("has a sentence for every case", () => {
  for (const { expression, dialect } of VALID_FILES.flatMap(casesIn)) {
    expect(words(expression, dialect), expression).toMatch(SENTENCE);
  }
});

it("has a sentence for any expression", () => {
  const possible = schedules.filter(({ firesOn }) => firesOn(new Date("2030-01-31")));
  const property = fc.property(possible, ({ text, dialect }) => {
    expect(words(text, dialect)).toMatch(SENTENCE);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
