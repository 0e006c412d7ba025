// The Gregorian calendar in integers, with no `Date` to allocate. A day is counted from 1 January 1970 and a month
// from January of the year 0, so stepping over the end of a month or a year is an addition.

export const SECONDS_PER_DAY = 86_400;

// The calendar repeats every 400 years. Counting from a March that lies whole cycles before any `Date` keeps each
// division positive, and puts the leap day at the end of its year.
const DAYS_PER_CYCLE = 146_097;
const CYCLES_BEFORE = 700;
const MONTHS_BEFORE = CYCLES_BEFORE * 4800 - 2;
const DAYS_BEFORE = CYCLES_BEFORE * DAYS_PER_CYCLE + 719_468;

/** The month that holds `day`. */
export function monthOf(day: number): number {
  const quarterDays = 4 * (day + DAYS_BEFORE) + 3;
  const century = (quarterDays / DAYS_PER_CYCLE) | 0;
  const ofCentury = (quarterDays - century * DAYS_PER_CYCLE) | 3;
  const year = (ofCentury / 1461) | 0;
  const ofYear = (ofCentury - year * 1461) >> 2;
  return century * 1200 + year * 12 + (((5 * ofYear + 2) / 153) | 0) - MONTHS_BEFORE;
}

/** The day on which `month` begins. */
export function firstDayOf(month: number): number {
  const months = month + MONTHS_BEFORE;
  const year = (months / 12) | 0;
  const century = (year / 100) | 0;
  const leapDays = (year >> 2) - century + (century >> 2);
  return year * 365 + leapDays + (((153 * (months - year * 12) + 2) / 5) | 0) - DAYS_BEFORE;
}

export function yearOf(month: number): number {
  return Math.floor(month / 12);
}

/** 0 for January to 11 for December. */
export function monthOfYear(month: number): number {
  return (month + MONTHS_BEFORE + 2) % 12;
}

/** 0 for Sunday to 6 for Saturday. */
export function weekdayOf(day: number): number {
  return (day + DAYS_BEFORE + 3) % 7;
}
