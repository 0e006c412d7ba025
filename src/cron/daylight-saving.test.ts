import { afterEach, expect, it, vi } from "vitest";
import { CronExpression } from "./index.ts";

// The rules are played out second by second, or minute by minute, on `Date`'s local clock, which shares no code with
// the engine or its tables. Times are in seconds.

const HOUR = 3600;
const DAY = 86_400;

const RULES = [
  { text: "15,45 0-22 * * *", matches: (h, m) => h < 23 && m % 30 === 15, gap: true, repeat: false },
  { text: "0 1-23 * * *", matches: (h, m) => h > 0 && m === 0, gap: true, repeat: false },
  { text: "30 2,23 * * *", matches: (h, m) => (h === 2 || h === 23) && m === 30, gap: true, repeat: false },
  { text: "*/20 0-3,23 * * *", matches: (h, m) => (h <= 3 || h === 23) && m % 20 === 0, gap: true, repeat: true },
  { text: "10 0-23 * * *", matches: (_, m) => m === 10, gap: false, repeat: true },
];

afterEach(() => vi.unstubAllEnvs());

function offsetAt(time) {
  const date = new Date(time * 1000);
  const midnight = Date.UTC(date.getFullYear(), date.getMonth(), date.getDate()) / 1000;
  return midnight + date.getHours() * HOUR + date.getMinutes() * 60 + date.getSeconds() - time;
}

function* changesIn(firstYear, lastYear) {
  let before = offsetAt(Date.UTC(firstYear, 0) / 1000);
  for (let day = Date.UTC(firstYear, 0) / 1000; day < Date.UTC(lastYear + 1, 0) / 1000; day += DAY) {
    const after = offsetAt(day + DAY);
    if (after === before) continue;
    let at = day;
    for (const step of [HOUR, 60, 1]) while (offsetAt(at + step) === before) at += step;
    yield { at: at + 1, before, after };
    before = after;
  }
}

function playOut({ matches, gap, repeat }, { at, before, after }, from, until) {
  const isMatch = (wall) => {
    const second = ((wall % DAY) + DAY) % DAY;
    return second % 60 === 0 && matches(Math.floor(second / HOUR), (second / 60) % 60);
  };
  const tick = [at, before, after].every((value) => value % 60 === 0) ? 60 : 1;
  const firings = [];
  let latest = from + before;
  for (let time = from + tick; time <= until; time += tick) {
    const wall = time + (time < at ? before : after);
    let fires = isMatch(wall) && (wall > latest || repeat);
    for (let skipped = latest + tick; skipped < wall; skipped += tick) fires ||= gap && isMatch(skipped);
    if (fires) firings.push(time * 1000);
    latest = Math.max(latest, wall);
  }
  return firings;
}

/** Gives the number of changes that it checked. */
function checkZone(zone, firstYear, lastYear) {
  vi.stubEnv("TZ", zone);
  const changes = [...changesIn(firstYear, lastYear)];
  for (const change of changes) {
    const reach = Math.ceil(Math.abs(change.after - change.before) / HOUR + 2) * HOUR;
    const [from, until] = [change.at - reach, change.at + reach];
    for (const rule of RULES) {
      const cron = CronExpression.parse(rule.text, { zone });
      const firings = playOut(rule, change, from, until);
      const found = { forwards: [], backwards: [], count: cron.count(from * 1000, until * 1000) };
      for (let t = cron.nextTime(from * 1000); t <= until * 1000; t = cron.nextTime(t)) found.forwards.push(t);
      for (let t = cron.previousTime(until * 1000 + 1); t > from * 1000; t = cron.previousTime(t)) {
        found.backwards.unshift(t);
      }
      const label = `${rule.text} in ${zone} around ${new Date(change.at * 1000).toJSON()}`;
      expect(found, label).toEqual({ forwards: firings, backwards: firings, count: firings.length });
    }
  }
  return changes.length;
}

it("keeps the rules around the offset changes of every zone", () => {
  const counts = Intl.supportedValuesOf("timeZone").map((zone) => checkZone(zone, 2022, 2026));
  expect(counts.filter((count) => count > 0).length).toBeGreaterThan(100);
});

it.each([
  ["changes that are weeks apart", "Africa/Casablanca", 2012, 2020],
  ["four changes in a summer", "Africa/Cairo", 2010, 2010],
  ["a week of summer time", "America/Boa_Vista", 2000, 2000],
  ["a skipped day", "Pacific/Apia", 2011, 2011],
  ["a repeated day", "Pacific/Kwajalein", 1969, 1969],
  ["an offset with seconds", "Africa/Monrovia", 1972, 1972],
  ["the end of local mean time", "America/New_York", 1883, 1883],
  ["a change of two hours at 00:01", "America/St_Johns", 1988, 1988],
])("keeps the rules through %s (%s)", (_, zone, firstYear, lastYear) => {
  expect(checkZone(zone, firstYear, lastYear)).toBeGreaterThan(0);
});

it("finds a skipped or repeated time from months away, in both directions", () => {
  const zone = "America/New_York";
  const skipped = CronExpression.parse("0 30 2 8 3 ? 2026", { zone });
  expect(skipped.next(new Date("2001-07-01"))).toEqual(new Date("2026-03-08T07:00:00Z"));
  expect(skipped.previous(new Date("2050-07-01"))).toEqual(new Date("2026-03-08T07:00:00Z"));
  const repeated = CronExpression.parse("0 30 1 1 11 ? 2026", { zone });
  expect(repeated.next(new Date("2001-01-01"))).toEqual(new Date("2026-11-01T05:30:00Z"));
  expect(repeated.previous(new Date("2050-01-01"))).toEqual(new Date("2026-11-01T05:30:00Z"));
});

it("fires on the second pass of a repeated hour when the first held the schedule's last wall time", () => {
  const cron = CronExpression.parse("0 */30 1 1 11 ? 2026", { zone: "America/New_York" });
  expect(cron.next(new Date("2026-11-01T05:30:00Z"))).toEqual(new Date("2026-11-01T06:00:00Z"));
});

it("counts a year of seconds, and one firing for each day of it", () => {
  const count = (text) =>
    CronExpression.parse(text, { zone: "Europe/Berlin" }).count(new Date("2026-01-01"), new Date("2027-01-01"));
  expect(count("* * * * * *")).toBe(365 * DAY);
  expect(count("0 30 2 * * *")).toBe(365);
});
