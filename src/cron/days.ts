// Which days a pattern matches. Days and months are numbered as in `time/calendar.ts`.

import { firstDayOf, monthOf, monthOfYear, weekdayOf, yearOf } from "../time/calendar.ts";
import { countBits, firstBits, has, highest, lowest } from "./bits.ts";
import { ALL_DAYS, ALL_MONTHS, ALL_WEEKDAYS, type MovingDays, type Pattern } from "./pattern.ts";

/** Further from 1970, either way, than any `Date`: the answer when no day matches. */
export const NO_DAY = 200_000_000;

// A month of any length begins on any weekday at least once in 40 years, so a search that long has tried them all.
const MAX_MONTHS = 41 * 12;

/** The first matching day that is `day` or later, or `NO_DAY`. */
export function nextDay(pattern: Pattern, day: number): number {
  if (isWeekly(pattern)) return day + lowest(weekFrom(pattern.weekdays, weekdayOf(day)));
  const { months, years } = pattern;
  let month = monthOf(day);
  const last = years === null ? month + MAX_MONTHS : (years.at(-1) as number) * 12 + 11;
  if (years !== null) month = Math.max(month, (years[0] as number) * 12);
  for (; month <= last; month++) {
    month += lowest((months | (months << 12)) >> monthOfYear(month));
    const first = firstDayOf(month);
    const days = daysIn(pattern, month, first) & (-1 << Math.max(day - first, 0));
    if (days !== 0) return first + lowest(days);
  }
  return NO_DAY;
}

/** The last matching day that is `day` or earlier, or `-NO_DAY`. */
export function previousDay(pattern: Pattern, day: number): number {
  const { years } = pattern;
  let month = monthOf(day);
  const last = years === null ? month - MAX_MONTHS : (years[0] as number) * 12;
  if (years !== null) month = Math.min(month, (years.at(-1) as number) * 12 + 11);
  for (; month >= last; month--) {
    const first = firstDayOf(month);
    const days = daysIn(pattern, month, first) & firstBits(Math.min(day - first + 1, 31));
    if (days !== 0) return first + highest(days);
  }
  return -NO_DAY;
}

/** How many days match from `from` up to, and not counting, `until`. */
export function countDays(pattern: Pattern, from: number, until: number): number {
  let count = 0;
  for (let month = monthOf(from); firstDayOf(month) < until; month++) {
    const first = firstDayOf(month);
    const inRange = (-1 << Math.max(from - first, 0)) & firstBits(Math.min(until - first, 31));
    count += countBits(daysIn(pattern, month, first) & inRange);
  }
  return count;
}

/** Whether the weekday alone decides, as it does in most expressions; the date then need not be worked out. */
function isWeekly({ days, months, moving, years, eitherDay }: Pattern): boolean {
  return days === ALL_DAYS && months === ALL_MONTHS && moving === null && years === null && !eitherDay;
}

/** The matching days of a month that begins on the day `first`; bit 0 is the 1st. */
function daysIn(pattern: Pattern, month: number, first: number): number {
  const { moving, years } = pattern;
  if (!has(pattern.months, monthOfYear(month)) || (years !== null && !years.includes(yearOf(month)))) return 0;
  const length = firstDayOf(month + 1) - first;
  const firstWeekday = weekdayOf(first);
  let byDate = pattern.days;
  let byWeekday = everyWeek(weekFrom(pattern.weekdays, firstWeekday));
  if (moving !== null) {
    byDate |= movingDates(moving, length, firstWeekday);
    byWeekday |= movingWeekdays(moving, length, firstWeekday);
  }
  return (pattern.eitherDay ? byDate | byWeekday : byDate & byWeekday) & firstBits(length);
}

/** `weekdays`, turned so that bit 0 is the weekday `first`. */
function weekFrom(weekdays: number, first: number): number {
  return ((weekdays | (weekdays << 7)) >> first) & ALL_WEEKDAYS;
}

function everyWeek(week: number): number {
  return week | (week << 7) | (week << 14) | (week << 21) | (week << 28);
}

function movingDates(moving: MovingDays, length: number, firstWeekday: number): number {
  let dates = fromEnd(moving.beforeLast, length);
  const near = (moving.nearDay & firstBits(length)) | fromEnd(moving.nearBeforeLast, length);
  for (let rest = near; rest !== 0; rest &= rest - 1) dates |= 1 << nearestWeekday(lowest(rest), length, firstWeekday);
  return dates;
}

/** Days counted back from the last of a month, as days counted from its first. */
function fromEnd(beforeLast: number, length: number): number {
  let dates = 0;
  for (let rest = beforeLast & firstBits(length); rest !== 0; rest &= rest - 1)
    dates |= 1 << (length - 1 - lowest(rest));
  return dates;
}

/** The nearest day from Monday to Friday that is in the same month. Days count from 0. */
function nearestWeekday(day: number, length: number, firstWeekday: number): number {
  const weekday = (firstWeekday + day) % 7;
  if (weekday === 6) return day === 0 ? 2 : day - 1;
  if (weekday === 0) return day === length - 1 ? day - 2 : day + 1;
  return day;
}

function movingWeekdays({ lastWeekdays, nthWeekdays }: MovingDays, length: number, firstWeekday: number): number {
  let dates = everyWeek(weekFrom(lastWeekdays, firstWeekday)) & (-1 << (length - 7));
  for (let week = 0; week < 5; week++) dates |= weekFrom(nthWeekdays[week] as number, firstWeekday) << (7 * week);
  return dates;
}
