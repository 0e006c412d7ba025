import { runInNewContext } from "node:vm";
import { afterEach, describe, expect, it, vi } from "vitest";
import { CronExpression, CronSyntaxError } from "./index.ts";

const inUtc = (text, dialect?) => CronExpression.parse(text, { zone: "UTC", dialect });
const MONDAY = new Date("2030-01-07T00:00:00Z");

afterEach(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
});

describe("parse", () => {
  it.each([
    ["* * * * *", "unix"],
    ["* * * * * *", "spring"],
    ["* * * * * ? *", "quartz"],
    [" @Daily\n", "unix"],
    ["\t0\u00a00  9\n*\u3000* *\r\n", "spring"],
  ])("takes %j for %s, and keeps the text", (text, dialect) => {
    expect(inUtc(text)).toMatchObject({ text, dialect, zone: "UTC" });
    expect(String(inUtc(text))).toBe(text);
  });

  it("takes a macro in any dialect", () => {
    expect(inUtc("@weekly", "quartz").next(MONDAY)).toEqual(new Date("2030-01-13"));
  });

  it("uses the host's zone by default, and keeps it", () => {
    vi.stubEnv("TZ", "Asia/Tokyo");
    const cron = CronExpression.parse("0 10 * * *");
    vi.stubEnv("TZ", "Europe/Paris");
    expect(cron.zone).toBe("Asia/Tokyo");
    expect(cron.next(MONDAY)).toEqual(new Date("2030-01-07T01:00:00Z"));
  });

  it("takes a date that never exists when a unix weekday can fire without it", () => {
    expect(inUtc("0 0 30 2 MON").next(MONDAY)).toEqual(new Date("2030-02-04"));
  });

  it("takes 1,000 characters and no more", () => {
    expect(inUtc("* * * * *".padEnd(1000)).dialect).toBe("unix");
    expect(() => inUtc("* * * * *".padEnd(1001))).toThrow(/^cron ".{41}" has 1001 characters; the limit is 1,000\.$/);
  });

  it.each([
    [{ zone: "Europe/Berlim" }, RangeError, 'unknown time zone "Europe/Berlim". Did you mean "Europe/Berlin"?'],
    [{ zone: 8 }, TypeError, "zone must be an IANA name"],
    [{ dialect: "quarz" }, TypeError, 'got "quarz". Did you mean "quartz"?'],
    [{ dialekt: "unix" }, TypeError, 'Did you mean "dialect"?'],
    [{ timezone: "UTC" }, TypeError, 'Did you mean "zone"?'],
    ["UTC", TypeError, 'options must be an object, such as { zone: "UTC" }; got "UTC".'],
    [null, TypeError, "got null"],
  ])("refuses the options %j", (options, type, message) => {
    expect(() => CronExpression.parse("* * * * *", options)).toThrow(type);
    expect(() => CronExpression.parse("* * * * *", options)).toThrow(message);
  });

  it("refuses what is not text, and the constructor", () => {
    expect(() => CronExpression.parse(undefined)).toThrow("cron expression must be text; got undefined.");
    expect(() => new CronExpression("* * * * *")).toThrow("CronExpression.parse");
  });
});

describe("CronSyntaxError", () => {
  it("names the field and points at the place", () => {
    const message = 'cron "0 0 25 * * *" has hour 25; hours are 0-23.\n  0 0 25 * * *\n      ^^';
    const expected = { name: "CronSyntaxError", message, field: "hour", position: 4, expression: "0 0 25 * * *" };
    expect(() => inUtc("0 0 25 * * *")).toThrow(expect.objectContaining(expected));
  });

  it.each([
    ["*/90 * * * *", 2, "use fixedRate"],
    ["0 1,2x,3 * * *", 4, 'has hour "2x"'],
    ["0 5, * * * *", 4, "an empty item"],
    ["0 0 0 L-29 2 *", 6, "would never fire"],
    ["0 0 0 31W 4 *", 6, "would never fire"],
    ["0 0 12 ? * MON,2 2030", 15, 'give dialect "quartz"'],
    ["0 0 0 * * ? 2031-2030", 12, "runs backwards"],
    ["* * *", 0, "has 3 fields"],
  ])("explains %j", (text, position, advice) => {
    expect(() => inUtc(text)).toThrow(expect.objectContaining({ position, message: expect.stringContaining(advice) }));
  });

  it("shows control characters harmlessly, with the carets still in place", () => {
    expect(() => inUtc("0\n0\t\u001b[1m * * *")).toThrow("\n  0 0 \uFFFD[1m * * *\n      ^^^^");
  });

  it("is recognised by another copy of the package, which takes no other error for it", async () => {
    vi.resetModules();
    const copy = await import("./index.ts");
    expect(copy.CronSyntaxError).not.toBe(CronSyntaxError);
    expect(() => inUtc("")).toThrow(copy.CronSyntaxError);
    expect(new SyntaxError("other")).not.toBeInstanceOf(CronSyntaxError);
  });
});

describe("searching", () => {
  const everySecond = inUtc("* * * * * *");

  it("is strict to the millisecond, before 1970 too", () => {
    expect([-1001, -1, 0, 999, 999.5].map((time) => everySecond.nextTime(time))).toEqual([-1000, 0, 1000, 1000, 1000]);
    expect([-1000, 0, 1, 1001].map((time) => everySecond.previousTime(time))).toEqual([-2000, -1000, 0, 1000]);
  });

  it("counts the end of a range but not its start, and nothing in a range that runs backwards", () => {
    expect([everySecond.count(0, 3000), everySecond.count(0, 2999), everySecond.count(3000, 0)]).toEqual([3, 2, 0]);
  });

  it("starts from now by default", () => {
    vi.useFakeTimers({ now: MONDAY });
    expect(inUtc("@daily").next()).toEqual(new Date("2030-01-08"));
    expect(inUtc("@daily").previous()).toEqual(new Date("2030-01-06"));
  });

  it("takes a Date from another realm", () => {
    expect(everySecond.next(runInNewContext("new Date(0)"))).toEqual(new Date(1000));
  });

  it("waits 40 years for a rare day", () => {
    const cron = inUtc("0 0 0 29 2 SUN");
    expect(cron.next(new Date("2088-02-29"))).toEqual(new Date("2128-02-29"));
    expect(cron.previous(new Date("2128-02-29"))).toEqual(new Date("2088-02-29"));
  });

  it.each(["UTC", "Europe/London"])("finds nothing in %s for days that never coincide, or past the years", (zone) => {
    const never = CronExpression.parse("0 0 0 1 * MON#2", { zone });
    expect([never.next(MONDAY), never.previous(MONDAY)]).toEqual([null, null]);
    const once = CronExpression.parse("0 0 0 7 1 ? 2030", { zone });
    expect([once.nextTime(+MONDAY), once.previousTime(+MONDAY)]).toEqual([Infinity, -Infinity]);
  });

  it.each(["UTC", "Asia/Tokyo"])("ends in %s where the range of Date ends", (zone) => {
    const cron = CronExpression.parse("* * * * * *", { zone });
    expect([cron.next(8.64e15), cron.previous(-8.64e15)]).toEqual([null, null]);
    expect([cron.nextTime(Infinity), cron.nextTime(-Infinity)]).toEqual([Infinity, -8.64e15]);
    expect([cron.previousTime(-Infinity), cron.previousTime(Infinity)]).toEqual([-Infinity, 8.64e15]);
  });

  it.each([
    [new Date("soon"), "an Invalid Date"],
    [Number.NaN, "NaN"],
    ["2030-01-01", '"2030-01-01"'],
    [null, "null"],
  ])("refuses %s as a time", (time, shown) => {
    for (const method of ["next", "previous", "nextTime", "previousTime"]) {
      expect(() => everySecond[method](time)).toThrow(`epoch milliseconds; got ${shown}.`);
    }
    expect(() => everySecond.count(0, time)).toThrow("until must be");
  });
});
