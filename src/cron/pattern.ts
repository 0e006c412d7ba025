/** The wall times that an expression matches, as the bit sets of `bits.ts`. It is the same for every dialect. */
export interface Pattern {
  readonly secondsLow: number;
  readonly secondsHigh: number;
  readonly minutesLow: number;
  readonly minutesHigh: number;
  readonly hours: number;
  /** Bit 0 is the 1st. */
  readonly days: number;
  /** Bit 0 is January. */
  readonly months: number;
  /** Bit 0 is Sunday. */
  readonly weekdays: number;
  /** `null` where there are none, which keeps the usual pattern small. */
  readonly moving: MovingDays | null;
  /** In rising order; `null` for every year. */
  readonly years: readonly number[] | null;
  /** Whether a day need match only one of the two day fields. */
  readonly eitherDay: boolean;
  /** Whether wall times that daylight saving repeats fire on both passes. */
  readonly firesOnRepeat: boolean;
}

/** The days whose date differs from month to month. */
export interface MovingDays {
  /** `L-n`: bit n. */
  beforeLast: number;
  /** `nW`: bit n - 1. */
  nearDay: number;
  /** `L-nW`: bit n. */
  nearBeforeLast: number;
  /** `dL`: bit d, with 0 for Sunday. */
  lastWeekdays: number;
  /** `d#n`: bit d of the element n - 1. */
  readonly nthWeekdays: number[];
}

export const ALL_HOURS = 0xff_ffff;
export const ALL_DAYS = 0x7fff_ffff;
export const ALL_MONTHS = 0xfff;
export const ALL_WEEKDAYS = 0x7f;
