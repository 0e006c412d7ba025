// Each gives `parse(text)`, and `next(parsed, date)`, which gives a Date, through the library's public API.
// The host's zone is UTC, so a peer that is faster without a zone is given none for UTC.

const unlessUtc = (zone) => (zone === "UTC" ? undefined : zone);

export const CONTENDERS = {
  async springtick(zone) {
    const { CronExpression } = await import("../../dist/cron.mjs");
    return { parse: (text) => CronExpression.parse(text, { zone }), next: (cron, after) => cron.next(after) };
  },

  async croner(zone, work) {
    const { Cron, CronPattern } = await import("croner");
    return {
      // The pattern alone is croner's quickest way to parse; only a job can be asked for times.
      parse: (text) => (work === "parse" ? new CronPattern(text) : new Cron(text, { timezone: unlessUtc(zone) })),
      next: (cron, after) => cron.nextRun(after),
    };
  },

  async "cron-schedule"() {
    const { parseCronExpression } = await import("cron-schedule");
    return { parse: (text) => parseCronExpression(text), next: (cron, after) => cron.getNextDate(after) };
  },

  async "cron-parser"(zone) {
    const { CronExpressionParser } = await import("cron-parser");
    return {
      parse: (text) => CronExpressionParser.parse(text, { tz: unlessUtc(zone) }),
      next(cron, after) {
        cron.reset(after);
        return cron.next().toDate();
      },
    };
  },

  async cron(zone) {
    const { CronTime } = await import("cron");
    return {
      parse: (text) => new CronTime(text, unlessUtc(zone)),
      next: (cron, after) => cron.getNextDateFrom(after, unlessUtc(zone)).toJSDate(),
    };
  },
};
