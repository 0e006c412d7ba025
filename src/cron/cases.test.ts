import { describe, expect, it } from "vitest";
import { casesIn, VALID_FILES } from "./fixtures/cases.ts";
import { CronExpression, CronSyntaxError } from "./index.ts";

describe.each(VALID_FILES)("the %s cases", (file) => {
  const cases = casesIn(file).map((given) => ({
    label: `${given.expression} (${given.dialect}, ${given.zone}) after ${given.after}`,
    cron: CronExpression.parse(given.expression, { zone: given.zone, dialect: given.dialect }),
    after: new Date(given.after),
    firings: given.next.map((time) => new Date(time)),
  }));

  it("fire at the listed times", () => {
    for (const { label, cron, after, firings } of cases) {
      const found = [after, ...firings.slice(0, -1)].map((time) => cron.next(time));
      expect.soft(found, label).toEqual(firings.length === 0 ? [null] : firings);
    }
  });

  it("give the same times backwards", () => {
    for (const { label, cron, firings } of cases) {
      const found = firings.slice(1).map((time) => cron.previous(time));
      expect.soft(found, label).toEqual(firings.slice(0, -1));
    }
  });

  it("are counted", () => {
    for (const { label, cron, after, firings } of cases) {
      const counts = firings.map((time) => cron.count(after, time));
      expect.soft(counts, label).toEqual(firings.map((_, index) => index + 1));
    }
  });
});

it.each(casesIn("invalid"))("refuses $expression, blaming $field", ({ expression, dialect, field }) => {
  const parse = () => CronExpression.parse(expression, { dialect });
  expect(parse).toThrow(CronSyntaxError);
  expect(parse).toThrow(expect.objectContaining({ field }));
});
