/** Whose rules an expression follows: crontab's five fields, Spring's six, or Quartz's six or seven. */
export type CronDialect = "unix" | "spring" | "quartz";

/** One of an expression's fields. */
export type CronField = "second" | "minute" | "hour" | "dayOfMonth" | "month" | "dayOfWeek" | "year";

/** What may be written in a field. */
export interface Field {
  readonly key: CronField;
  /** For messages: what one value is called, and the values that there are. */
  readonly noun: string;
  readonly allowed: string;
  readonly min: number;
  readonly max: number;
  /** How many different values there are: one fewer than from `min` to `max` where Sunday has two numbers. */
  readonly size: number;
  /** Where `*` begins. */
  readonly first: number;
  /** The names of the values from `first` on. */
  readonly names: readonly string[];
}

function field(key: CronField, noun: string, min: number, max: number, rest?: Partial<Field>): Field {
  return {
    key,
    noun,
    allowed: `${noun}s are ${min}-${max}`,
    min,
    max,
    size: max - min + 1,
    first: min,
    names: [],
    ...rest,
  };
}

const WEEKDAY_NAMES = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
const SUNDAY_TWICE = { size: 7, names: WEEKDAY_NAMES, allowed: "weekdays are 0-7 (0 and 7 are Sunday) or SUN-SAT" };

export const SECOND: Field = field("second", "second", 0, 59);
export const MINUTE: Field = field("minute", "minute", 0, 59);
export const HOUR: Field = field("hour", "hour", 0, 23);
export const DAY: Field = field("dayOfMonth", "day", 1, 31, { allowed: "days of the month are 1-31" });
export const MONTH: Field = field("month", "month", 1, 12, {
  names: ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"],
  allowed: "months are 1-12 or JAN-DEC",
});
export const WEEKDAY: Readonly<Record<CronDialect, Field>> = {
  unix: field("dayOfWeek", "weekday", 0, 7, SUNDAY_TWICE),
  spring: field("dayOfWeek", "weekday", 0, 7, { ...SUNDAY_TWICE, first: 1, names: [...WEEKDAY_NAMES.slice(1), "SUN"] }),
  quartz: field("dayOfWeek", "weekday", 1, 7, {
    names: WEEKDAY_NAMES,
    allowed: "in the quartz dialect weekdays are 1-7 (1 is Sunday) or SUN-SAT",
  }),
};
export const YEAR: Field = field("year", "year", 1970, 2199);
