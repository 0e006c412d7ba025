// The words are made from what an expression matches, not from its text: cronstrue numbers weekdays in its own way,
// takes every step for a steady period, and cannot tell "either day" from "both". So it is given the time of day in
// a plain form, and the calendar is put into words here.

import cronstrue from "cronstrue";
import { HALF, membersOf } from "./bits.ts";
import type { CronExpression } from "./expression.ts";
import { parse } from "./parse.ts";
import { ALL_DAYS, ALL_MONTHS, ALL_WEEKDAYS, type Pattern } from "./pattern.ts";

const WEEKDAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const ORDINALS = ["first", "second", "third", "fourth", "fifth"];
const MONTH_NAME = new Intl.DateTimeFormat("en", { month: "long", timeZone: "UTC" });
const AND = new Intl.ListFormat("en-GB");

/** What an expression means, in English, such as "At 09:00, Monday through Friday". The zone is left out. */
export function cronInWords(expression: CronExpression): string {
  const { pattern } = parse(expression.text, expression.dialect);
  const { months, years } = pattern;
  const monthNames = listed(membersOf(months), (month) => MONTH_NAME.format(Date.UTC(2000, month)));
  const clauses = [
    timeInWords(pattern),
    daysInWords(pattern),
    months === ALL_MONTHS ? "" : `only in ${AND.format(monthNames)}`,
    years === null ? "" : `only in ${AND.format(listed(years))}`,
  ];
  return clauses.filter((clause) => clause !== "").join(", ");
}

function timeInWords(pattern: Pattern): string {
  const seconds = [...membersOf(pattern.secondsLow), ...membersOf(pattern.secondsHigh, HALF)];
  const minutes = [...membersOf(pattern.minutesLow), ...membersOf(pattern.minutesHigh, HALF)];
  const hours = membersOf(pattern.hours);
  // "Every second, every 5 minutes" would leave the reader guessing.
  const minuteField =
    seconds.length > 1 && isSteady(minutes, 60) && minutes.length < 60 ? minutes.join() : fieldOf(minutes, 60);
  const describe = (hourField: string) =>
    cronstrue.toString(`${fieldOf(seconds, 60)} ${minuteField} ${hourField} * * *`, { use24HourTimeFormat: true });

  // cronstrue names an hour by its first minute, which is true only of what fires once in that hour.
  if (seconds.length === 1 && minutes.length === 1 && (seconds[0] === 0 || hours.length === 1)) {
    return describe(runsOf(hours).length === 1 || isSteady(hours, 24) ? fieldOf(hours, 24) : hours.join());
  }
  const withinHour = describe("*").replace("on the hour", "in the first minute of the hour");
  return hours.length === 24 ? withinHour : `${withinHour}, during ${hoursInWords(hours)}`;
}

function hoursInWords(hours: readonly number[]): string {
  const runs = runsOf(hours);
  if (runs.length > 3) return `hours ${AND.format(listed(hours))}`;
  const clock = (hour: number) => String(hour).padStart(2, "0");
  return AND.format(runs.map(([from, to]) => `${clock(from)}:00-${clock(to)}:59`));
}

/** The values as the text of a field that holds 0 to `size - 1`. */
function fieldOf(values: readonly number[], size: number): string {
  if (values.length === size) return "*";
  if (isSteady(values, size)) return `*/${size / values.length}`;
  return listed(values, String, "-").join();
}

/** Whether the values are evenly spaced from 0, and from the last of them round to 0 again. */
function isSteady(values: readonly number[], size: number): boolean {
  return values.length > 1 && values.every((value, index) => value * values.length === index * size);
}

function daysInWords(pattern: Pattern): string {
  const [everyDate, everyWeekday] = [pattern.days === ALL_DAYS, pattern.weekdays === ALL_WEEKDAYS];
  if (pattern.eitherDay ? everyDate || everyWeekday : everyDate && everyWeekday) return "";
  const [dates, weekdays] = [datesOf(pattern), weekdaysOf(pattern)];
  if (everyDate) return weekdays[0]?.includes("through") ? AND.format(weekdays) : `only on ${AND.format(weekdays)}`;
  const onDates = `on ${AND.format(dates)} of the month`;
  if (everyWeekday) return onDates;
  if (pattern.eitherDay) return `${onDates}, and also on ${AND.format(weekdays)}`;
  return `${onDates}, but only if it is ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(weekdays)}`;
}

function datesOf({ days, moving }: Pattern): string[] {
  const numbers = membersOf(days, 1);
  const dates = listed(numbers);
  if (dates.length > 0) dates[0] = `${numbers.length === 1 ? "day" : "days"} ${dates[0]}`;
  if (moving === null) return dates;
  const beforeLast = (count: number) =>
    count === 0 ? "the last day" : `the day ${count === 1 ? "" : `${count} days `}before the last day`;
  return [
    ...dates,
    ...membersOf(moving.nearDay, 1).map((day) => `the weekday nearest day ${day}`),
    ...membersOf(moving.beforeLast).map(beforeLast),
    ...membersOf(moving.nearBeforeLast).map((count) =>
      count === 0 ? "the last weekday" : `the weekday nearest ${beforeLast(count)}`,
    ),
  ];
}

function weekdaysOf({ weekdays, moving }: Pattern): string[] {
  const nameOf = (weekday: number) => WEEKDAYS[weekday % 7] as string;
  // From Monday, which keeps the weekend together.
  const plain = listed(membersOf((weekdays >> 1) | ((weekdays & 1) << 6), 1), nameOf);
  if (moving === null) return plain;
  const inMonth = (which: string | undefined, bits: number) =>
    membersOf(bits).map((weekday) => `the ${which} ${nameOf(weekday)} of the month`);
  return [
    ...plain,
    ...moving.nthWeekdays.flatMap((bits, week) => inMonth(ORDINALS[week], bits)),
    ...inMonth("last", moving.lastWeekdays),
  ];
}

/** The items of a list of rising values, in which three or more in a row are one range. */
function listed(
  values: readonly number[],
  nameOf: (value: number) => string = String,
  through = " through ",
): string[] {
  return runsOf(values).flatMap(([from, to]) => {
    if (to - from >= 2) return [nameOf(from) + through + nameOf(to)];
    return from === to ? [nameOf(from)] : [nameOf(from), nameOf(to)];
  });
}

function runsOf(values: readonly number[]): [from: number, to: number][] {
  const runs: [number, number][] = [];
  for (const value of values) {
    const run = runs.at(-1);
    if (run?.[1] === value - 1) run[1] = value;
    else runs.push([value, value]);
  }
  return runs;
}
