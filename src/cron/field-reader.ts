import { HALF } from "./bits.ts";
import { DAY, type Field, WEEKDAY, YEAR } from "./fields.ts";
import type { MovingDays } from "./pattern.ts";
import { CronSyntaxError, type Place } from "./syntax-error.ts";

/**
 * Reads the fields of one expression, one after another, in a single pass that cuts no substrings.
 *
 * ```text
 * field = term ("," term)*
 * term  = ("*" | "?" | value ["-" value]) ["/" number]
 *       | "L" ["-" number] ["W"] | value "W"              in the day of the month
 *       | "L" | value "L" | value "#" number              in the day of the week
 * ```
 */
export class FieldReader {
  /** The values of the field last read, counted from its least, as the two halves of `bits.ts`. */
  low = 0;
  high = 0;
  /** Whether the field last read has a `*` or a step. */
  periodic = false;
  moving: MovingDays | null = null;
  readonly years: number[] = [];
  /** The first weekday that was given by number. */
  numberedWeekday: Place | null = null;

  private readonly text: string;
  private field: Field = DAY;
  private at = 0;
  private end = 0;
  private termStart = 0;

  constructor(text: string) {
    this.text = text;
  }

  /** Gives `low`. */
  read(field: Field, { start, end }: Place): number {
    this.field = field;
    this.at = start;
    this.end = end;
    this.low = this.high = 0;
    this.periodic = false;
    do {
      this.termStart = this.at;
      this.term();
    } while (this.take(","));
    if (this.at < end) throw this.unreadable();
    return this.low;
  }

  private term(): void {
    const { field } = this;
    const isWeekday = field.key === "dayOfWeek";
    if (this.take("*") || ((field === DAY || isWeekday) && this.take("?"))) {
      this.periodic = true;
      this.add(field.first, field.max, this.step());
    } else if (field === DAY && this.take("L")) this.lastDay();
    else if (field === WEEKDAY.quartz && this.take("L")) this.add(field.max, field.max, 1);
    else {
      const value = this.value();
      if (field === DAY && this.take("W")) this.movingDays().nearDay |= 1 << (value - 1);
      else if (isWeekday && this.take("L")) this.movingDays().lastWeekdays |= 1 << this.indexOf(value);
      else if (isWeekday && this.take("#")) this.nthWeekday(value);
      else this.range(value);
    }
  }

  /** What begins with the value `first`: that alone, a step from it, or a range. */
  private range(first: number): void {
    const { field } = this;
    if (!this.take("-")) {
      this.add(first, this.sees("/") ? field.max : first, this.step());
      return;
    }
    // Spring reads a Sunday that opens a range as 0, so its SUN-SUN is the whole week.
    const from = field === WEEKDAY.spring && first === 7 ? 0 : first;
    const to = this.value();
    if (to < from && field === YEAR) throw this.fault(this.termStart, "has a range of years that runs backwards");
    this.add(from, to < from ? to + field.size : to, this.step());
  }

  private step(): number {
    if (!this.take("/")) return 1;
    const { noun, size } = this.field;
    const start = this.at;
    const step = this.number();
    this.periodic = true;
    if (step >= 1 && step <= size) return step;
    const advice = step === 0 ? "" : ". A step starts afresh with its field; for a longer period, use fixedRate";
    throw this.fault(start, `has a step of ${this.since(start)} ${noun}s; steps there are 1-${size}${advice}`);
  }

  private lastDay(): void {
    const before = this.take("-") ? this.number() : 0;
    if (before > 30) throw this.fault(this.termStart, `has day ${this.since(this.termStart)}; the furthest is L-30`);
    if (this.take("W")) this.movingDays().nearBeforeLast |= 1 << before;
    else this.movingDays().beforeLast |= 1 << before;
  }

  private nthWeekday(weekday: number): void {
    const start = this.at;
    const nth = this.number();
    if (nth < 1 || nth > 5) throw this.fault(start, `has ${this.since(this.termStart)}; the number after # is 1-5`);
    const { nthWeekdays } = this.movingDays();
    nthWeekdays[nth - 1] = (nthWeekdays[nth - 1] as number) | (1 << this.indexOf(weekday));
  }

  private value(): number {
    const { field, at: start } = this;
    if (!isDigit(this.peek())) return this.name();
    const value = this.number();
    if (value < field.min || value > field.max) {
      throw this.fault(start, `has ${field.noun} ${this.since(start)}; ${field.allowed}`);
    }
    if (field.key === "dayOfWeek") this.numberedWeekday ??= { start, end: this.at };
    return value;
  }

  private name(): number {
    const { names, first } = this.field;
    for (let index = 0; index < names.length; index++) {
      if (this.take(names[index] as string)) return first + index;
    }
    throw this.unreadable();
  }

  private number(): number {
    if (!isDigit(this.peek())) throw this.unreadable();
    let value = 0;
    for (; isDigit(this.peek()); this.at++) value = value * 10 + this.peek() - 48;
    return value;
  }

  /** `to` lies past the field's greatest value in a range that wraps. */
  private add(from: number, to: number, step: number): void {
    for (let value = from; value <= to; value += step) {
      const index = this.indexOf(value);
      if (this.field === YEAR) this.years.push(value);
      else if (index < HALF || this.field === DAY) this.low |= 1 << index;
      else this.high |= 1 << (index - HALF);
    }
  }

  private indexOf(value: number): number {
    const { min, size } = this.field;
    return value - min < size ? value - min : value - min - size;
  }

  private movingDays(): MovingDays {
    this.moving ??= { beforeLast: 0, nearDay: 0, nearBeforeLast: 0, lastWeekdays: 0, nthWeekdays: [0, 0, 0, 0, 0] };
    return this.moving;
  }

  /** The code of a character to come, in upper case; 0 past the end of the field. */
  private peek(ahead = 0): number {
    const code = this.at + ahead < this.end ? this.text.charCodeAt(this.at + ahead) : 0;
    return code >= 97 && code <= 122 ? code - 32 : code;
  }

  private sees(word: string): boolean {
    for (let index = 0; index < word.length; index++) {
      if (this.peek(index) !== word.charCodeAt(index)) return false;
    }
    return true;
  }

  private take(word: string): boolean {
    if (!this.sees(word)) return false;
    this.at += word.length;
    return true;
  }

  private since(start: number): string {
    return this.text.slice(start, this.at);
  }

  private unreadable(): CronSyntaxError {
    const { noun, allowed } = this.field;
    while (this.at < this.end && !this.sees(",")) this.at++;
    const term = this.since(this.termStart);
    const problem = term === "" ? `has an empty item in its list of ${noun}s` : `has ${noun} "${term}"; ${allowed}`;
    return this.fault(this.termStart, problem);
  }

  private fault(start: number, problem: string): CronSyntaxError {
    return new CronSyntaxError(this.text, this.field.key, { start, end: this.at }, problem);
  }
}

function isDigit(code: number): boolean {
  return code >= 48 && code <= 57;
}
