// Searching in wall time: seconds since 1970 on a clock that is never set forward or back.

import { SECONDS_PER_DAY } from "../time/calendar.ts";
import { countBits, countOf60, firstBits, has, hasOf60, highest, lowest, nextOf60, previousOf60 } from "./bits.ts";
import { countDays, NO_DAY, nextDay, previousDay } from "./days.ts";
import type { Pattern } from "./pattern.ts";

/** The first match that is `wall` or later, or `Infinity`. */
export function nextWall(pattern: Pattern, wall: number): number {
  const today = Math.floor(wall / SECONDS_PER_DAY) | 0;
  const later = nextInDay(pattern, (wall - today * SECONDS_PER_DAY) | 0);
  const day = nextDay(pattern, later < 0 ? today + 1 : today);
  if (day === NO_DAY) return Infinity;
  return day * SECONDS_PER_DAY + (day === today ? later : lowest(pattern.hours) * 3600 + firstInHour(pattern));
}

/** The last match that is `wall` or earlier, or `-Infinity`. */
export function previousWall(pattern: Pattern, wall: number): number {
  const today = Math.floor(wall / SECONDS_PER_DAY) | 0;
  const earlier = previousInDay(pattern, (wall - today * SECONDS_PER_DAY) | 0);
  const day = previousDay(pattern, earlier < 0 ? today - 1 : today);
  if (day === -NO_DAY) return -Infinity;
  return day * SECONDS_PER_DAY + (day === today ? earlier : previousInDay(pattern, SECONDS_PER_DAY - 1));
}

/** How many matches there are from `from` up to, and not counting, `until`. */
export function countWall(pattern: Pattern, from: number, until: number): number {
  if (until <= from) return 0;
  const days = countDays(pattern, Math.floor(from / SECONDS_PER_DAY), Math.floor(until / SECONDS_PER_DAY));
  return days * countInDay(pattern, SECONDS_PER_DAY) - sinceMidnight(pattern, from) + sinceMidnight(pattern, until);
}

function sinceMidnight(pattern: Pattern, wall: number): number {
  const day = Math.floor(wall / SECONDS_PER_DAY);
  return countDays(pattern, day, day + 1) * countInDay(pattern, wall - day * SECONDS_PER_DAY);
}

/** The first matching second of a day that is `time` or later, or -1. */
function nextInDay(pattern: Pattern, time: number): number {
  const { secondsLow, secondsHigh, minutesLow, minutesHigh, hours } = pattern;
  const hour = (time / 3600) | 0;
  if (has(hours, hour)) {
    const minute = ((time / 60) | 0) - hour * 60;
    if (hasOf60(minutesLow, minutesHigh, minute)) {
      const second = nextOf60(secondsLow, secondsHigh, time % 60);
      if (second >= 0) return hour * 3600 + minute * 60 + second;
    }
    const nextMinute = nextOf60(minutesLow, minutesHigh, minute + 1);
    if (nextMinute >= 0) return hour * 3600 + nextMinute * 60 + nextOf60(secondsLow, secondsHigh, 0);
  }
  const nextHour = lowest(hours & (-2 << hour));
  return nextHour < 0 ? -1 : nextHour * 3600 + firstInHour(pattern);
}

function firstInHour({ secondsLow, secondsHigh, minutesLow, minutesHigh }: Pattern): number {
  return nextOf60(minutesLow, minutesHigh, 0) * 60 + nextOf60(secondsLow, secondsHigh, 0);
}

/** The last matching second of a day that is `time` or earlier, or -1. */
function previousInDay(pattern: Pattern, time: number): number {
  const { secondsLow, secondsHigh, minutesLow, minutesHigh, hours } = pattern;
  const hour = (time / 3600) | 0;
  const lastSecond = previousOf60(secondsLow, secondsHigh, 60);
  if (has(hours, hour)) {
    const minute = ((time / 60) | 0) - hour * 60;
    if (hasOf60(minutesLow, minutesHigh, minute)) {
      const second = previousOf60(secondsLow, secondsHigh, (time % 60) + 1);
      if (second >= 0) return hour * 3600 + minute * 60 + second;
    }
    const previousMinute = previousOf60(minutesLow, minutesHigh, minute);
    if (previousMinute >= 0) return hour * 3600 + previousMinute * 60 + lastSecond;
  }
  const previousHour = highest(hours & firstBits(hour));
  return previousHour < 0 ? -1 : previousHour * 3600 + previousOf60(minutesLow, minutesHigh, 60) * 60 + lastSecond;
}

/** How many seconds of a day match before `time`. */
function countInDay({ secondsLow, secondsHigh, minutesLow, minutesHigh, hours }: Pattern, time: number): number {
  const hour = (time / 3600) | 0;
  const minute = ((time / 60) | 0) - hour * 60;
  const perMinute = countOf60(secondsLow, secondsHigh, 60);
  const inWholeHours = countBits(hours & firstBits(hour)) * countOf60(minutesLow, minutesHigh, 60) * perMinute;
  if (!has(hours, hour)) return inWholeHours;
  const inLastMinute = hasOf60(minutesLow, minutesHigh, minute) ? countOf60(secondsLow, secondsHigh, time % 60) : 0;
  return inWholeHours + countOf60(minutesLow, minutesHigh, minute) * perMinute + inLastMinute;
}
