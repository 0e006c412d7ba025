import { expect, it } from "vitest";
import { CronSyntaxError, CronTrigger, OptionError, PeriodicTrigger } from "../index.ts";

const context = (now, slot, end) => ({
  now: new Date(now),
  lastScheduledExecution: slot === undefined ? null : new Date(slot),
  lastActualExecution: slot === undefined ? null : new Date(slot),
  lastCompletion: end === undefined ? null : new Date(end),
});

it.each([
  ["after now", context(7000), 10_000],
  ["after the last slot, if the clock has gone back", context(7000, 20_000, 20_100), 25_000],
])("CronTrigger gives the first slot %s", (_, known, expected) => {
  expect(new CronTrigger("0/5 * * * * ?", "UTC").nextExecution(known)).toEqual(new Date(expected));
});

it.each([
  [{}, context(100), 100],
  [{ initialDelay: "1s" }, context(100), 1100],
  [{}, context(900, 100, 800), 5800],
  [{ fixedRate: true }, context(900, 100, 800), 5100],
])("PeriodicTrigger with %j counts from the right moment", (options, known, expected) => {
  expect(new PeriodicTrigger("5s", options).nextExecution(known)).toEqual(new Date(expected));
});

it("throws where a wrong trigger is made", () => {
  expect(() => new CronTrigger("0 0 25 * * *")).toThrow(CronSyntaxError);
  expect(() => new CronTrigger("@daily", "Mars/Base")).toThrow("Mars/Base");
  expect(() => new PeriodicTrigger(0)).toThrow(OptionError);
  expect(() => new PeriodicTrigger(5, { fixedrate: true })).toThrow('Did you mean "fixedRate"?');
});
