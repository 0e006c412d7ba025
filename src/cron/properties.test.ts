import fc from "fast-check";
import { expect, it } from "vitest";
import { firingsBetween, nearestFiring, schedules } from "./fixtures/schedules.ts";
import { CronExpression, CronSyntaxError } from "./index.ts";

const DAY = 86_400_000;
const RUNS = { seed: 1, numRuns: 500 };
const milliseconds = fc.noBias(fc.integer({ min: Date.UTC(2015, 0), max: Date.UTC(2045, 0) }));
const instants = fc.oneof(
  milliseconds,
  milliseconds.map((time) => time - (time % 60_000)),
  milliseconds.map((time) => time - (time % DAY)),
);
const zones = fc.constantFrom("America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "America/Santiago");

/** Leaves out the runs whose expression is refused, once it is clear that they would never have fired. */
function parse(schedule, zone = "UTC") {
  try {
    return CronExpression.parse(schedule.text, { zone, dialect: schedule.dialect });
  } catch (error) {
    expect(error.message).toContain("would never fire");
    expect(nearestFiring(schedule, Date.UTC(2015, 0), 1)).toBe(Infinity);
    return fc.pre(false);
  }
}

it("gives as next the first match that is strictly later", () => {
  const property = fc.property(schedules, instants, (schedule, time) => {
    expect(parse(schedule).nextTime(time)).toBe(nearestFiring(schedule, time, 1));
  });
  fc.assert(property, RUNS);
});

it("gives as previous the last match that is strictly earlier", () => {
  const property = fc.property(schedules, instants, (schedule, time) => {
    expect(parse(schedule).previousTime(time)).toBe(nearestFiring(schedule, time, -1));
  });
  fc.assert(property, RUNS);
});

it("counts every match in a range", () => {
  const property = fc.property(schedules, instants, fc.nat(800 * DAY), (schedule, time, length) => {
    expect(parse(schedule).count(time, time + length)).toBe(firingsBetween(schedule, time, time + length));
  });
  fc.assert(property, RUNS);
});

it("undoes next with previous, with nothing in between, in zones with daylight saving", () => {
  const property = fc.property(schedules, zones, instants, (schedule, zone, time) => {
    const cron = parse(schedule, zone);
    const first = cron.nextTime(time);
    const second = cron.nextTime(first);
    fc.pre(second < Infinity);
    expect(first).toBeGreaterThan(time);
    expect(cron.previousTime(first)).toBeLessThanOrEqual(time);
    expect(cron.previousTime(second)).toBe(first);
    expect(cron.count(time, second)).toBe(2);
  });
  fc.assert(property, RUNS);
});

it("either reads any text, and can search it, or refuses it with a CronSyntaxError", () => {
  const piece = fc.constantFrom(..."0123456789**?,-/#LW@ ", "MON", "FEB", "31", "2030", "\n", "\u001b", "😀");
  const edited = fc
    .tuple(schedules, fc.nat(60), fc.nat(2), piece)
    .map(([{ text }, at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut));
  const texts = fc.oneof(edited, fc.string({ unit: piece, maxLength: 1200 }), fc.string({ unit: "binary" }));
  const property = fc.property(texts, (text) => {
    let cron: CronExpression;
    try {
      cron = CronExpression.parse(text, { zone: "UTC" });
    } catch (error) {
      expect(error).toBeInstanceOf(CronSyntaxError);
      expect(error.position).toBeLessThanOrEqual(text.length);
      expect(error.message).toMatch(/^\P{Cc}+(\n\P{Cc}+\n +\^+)?$/u);
      return;
    }
    expect(cron.nextTime(0)).toBeGreaterThan(0);
  });
  fc.assert(property, { ...RUNS, numRuns: 3000 });
});
