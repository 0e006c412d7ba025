import cronstrue from "cronstrue";
import type { CronExpression } from "./expression.ts";

/** What an expression means, in English. */
export function cronInWords({ text, dialect }: CronExpression): string {
  const options = { use24HourTimeFormat: true, dayOfWeekStartIndexZero: dialect !== "quartz" };
  return cronstrue.toString(text, { ...options, throwExceptionOnParseError: false });
}
