import { firstBits } from "./bits.ts";
import { FieldReader } from "./field-reader.ts";
import { type CronDialect, DAY, HOUR, MINUTE, MONTH, SECOND, WEEKDAY, YEAR } from "./fields.ts";
import { ALL_HOURS, type Pattern } from "./pattern.ts";
import { CronSyntaxError, MAX_LENGTH, type Place } from "./syntax-error.ts";

export interface Parsed {
  readonly dialect: CronDialect;
  readonly pattern: Pattern;
}

const MACROS = new Map([
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * SUN"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@hourly", "0 * * * *"],
]);

const FIELD_COUNTS: Record<CronDialect, string> = {
  unix: "5 (minute, hour, day, month, weekday)",
  spring: "6 (second, minute, hour, day, month, weekday)",
  quartz: "6 or 7 (second, minute, hour, day, month, weekday, year)",
};

/** @throws CronSyntaxError */
export function parse(text: string, asked: CronDialect | undefined): Parsed {
  if (text.length > MAX_LENGTH) throw wholeFault(text, `has ${text.length} characters; the limit is 1,000`);
  const places = splitFields(text);
  if (places[0] !== undefined && text[places[0].start] === "@") return parseMacro(text, asked);
  const dialect = dialectOf(text, places.length, asked);
  const reader = new FieldReader(text);
  const pattern = readPattern(text, reader, places, dialect);
  if (asked === undefined && dialect === "quartz" && reader.numberedWeekday !== null) {
    const problem =
      "has a year and a weekday by number, which tools count differently; " +
      'name the weekday (SUN-SAT), or give dialect "quartz", where 1 is Sunday';
    throw new CronSyntaxError(text, "dayOfWeek", reader.numberedWeekday, problem);
  }
  return { dialect, pattern };
}

function splitFields(text: string): Place[] {
  const places: Place[] = [];
  for (let end = 0; end < text.length; end++) {
    const start = end;
    while (end < text.length && !isSpace(text, end)) end++;
    if (end > start) places.push({ start, end });
  }
  return places;
}

function isSpace(text: string, index: number): boolean {
  const code = text.charCodeAt(index);
  return code === 32 || ((code < 32 || code > 126) && /\s/.test(text.charAt(index)));
}

function parseMacro(text: string, asked: CronDialect | undefined): Parsed {
  const fields = MACROS.get(text.trim().toLowerCase());
  if (fields !== undefined) return { dialect: asked ?? "unix", pattern: parse(fields, "unix").pattern };
  throw wholeFault(text, `is not a macro; the macros are ${[...MACROS.keys()].join(", ")}`);
}

function dialectOf(text: string, count: number, asked: CronDialect | undefined): CronDialect {
  const usual = count === 5 ? "unix" : count === 6 ? "spring" : count === 7 ? "quartz" : undefined;
  if (usual !== undefined && (asked === undefined || asked === usual)) return usual;
  if (asked === "quartz" && count === 6) return asked;
  const found = count === 0 ? "is empty" : `has ${count} ${count === 1 ? "field" : "fields"}`;
  const needed =
    asked === undefined
      ? `an expression has ${FIELD_COUNTS.unix}, 6 with seconds first, or 7 with a year last`
      : `the ${asked} dialect has ${FIELD_COUNTS[asked]}`;
  throw wholeFault(text, `${found}; ${needed}`);
}

function readPattern(text: string, reader: FieldReader, places: readonly Place[], dialect: CronDialect): Pattern {
  const minuteAt = dialect === "unix" ? 0 : 1;
  const dayPlace = places[minuteAt + 2] as Place;
  const weekdayPlace = places[minuteAt + 4] as Place;
  const yearPlace = places[6];

  const secondsLow = dialect === "unix" ? 1 : reader.read(SECOND, places[0] as Place);
  const secondsHigh = reader.high;
  const minutesLow = reader.read(MINUTE, places[minuteAt] as Place);
  const { high: minutesHigh, periodic } = reader;
  const hours = reader.read(HOUR, places[minuteAt + 1] as Place);
  const pattern: Pattern = {
    secondsLow,
    secondsHigh,
    minutesLow,
    minutesHigh,
    hours,
    days: reader.read(DAY, dayPlace),
    months: reader.read(MONTH, places[minuteAt + 3] as Place),
    weekdays: reader.read(WEEKDAY[dialect], weekdayPlace),
    moving: reader.moving,
    years: yearPlace === undefined ? null : readYears(text, reader, yearPlace),
    eitherDay: dialect === "unix" && !startsOpen(text, dayPlace) && !startsOpen(text, weekdayPlace),
    firesOnRepeat: periodic || hours === ALL_HOURS,
  };
  if (!pattern.eitherDay && !hasDate(pattern)) {
    throw new CronSyntaxError(text, "dayOfMonth", dayPlace, "would never fire: none of its months has such a day");
  }
  return pattern;
}

function readYears(text: string, reader: FieldReader, place: Place): number[] | null {
  if (text.slice(place.start, place.end) === "*") return null;
  reader.read(YEAR, place);
  return [...new Set(reader.years)].sort((a, b) => a - b);
}

function startsOpen(text: string, { start }: Place): boolean {
  return text[start] === "*" || text[start] === "?";
}

const FEBRUARY = 0b0000_0000_0010;
const LONG_MONTHS = 0b1010_1101_0101;

/** Whether the longest of the months is long enough for one of the days, counted from either end. */
function hasDate({ days, months, moving }: Pattern): boolean {
  const longest = (months & LONG_MONTHS) !== 0 ? 31 : months === FEBRUARY ? 29 : 30;
  const wanted = moving === null ? days : days | moving.nearDay | moving.beforeLast | moving.nearBeforeLast;
  return (wanted & firstBits(longest)) !== 0;
}

function wholeFault(text: string, problem: string): CronSyntaxError {
  return new CronSyntaxError(text, null, { start: 0, end: text.length }, problem);
}
