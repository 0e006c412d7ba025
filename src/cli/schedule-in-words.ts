import { CronExpression, type TaskStatus } from "../index.ts";
import { formatDuration } from "../time/duration.ts";
import { timeInZone } from "./times.ts";

type Options = TaskStatus["options"];

/** Gives a function that words the schedules of these tasks. cronstrue is loaded only if one of them needs it. */
export async function scheduleWording(tasks: readonly TaskStatus[]): Promise<(options: Options) => string> {
  const words = new Map<string, string>();
  for (const { options } of tasks) {
    const { cron, dialect } = options;
    if (cron === undefined || cron === "-" || words.has(keyOf(options))) continue;
    words.set(keyOf(options), await inWords(CronExpression.parse(cron, { dialect })));
  }
  return (options) => words.get(keyOf(options)) ?? withoutCron(options);
}

let cronWords: Promise<typeof import("../cron/words.ts")> | undefined;

async function inWords(expression: CronExpression): Promise<string> {
  cronWords ??= import("../cron/words.ts");
  return (await cronWords).cronInWords(expression);
}

function keyOf({ cron, dialect }: Options): string {
  return `${dialect} ${cron}`;
}

function withoutCron({ cron, fixedRate, fixedDelay, at, trigger, initialDelay }: Options): string {
  if (cron === "-") return "Disabled";
  if (fixedRate !== undefined) return `Every ${formatDuration(fixedRate)}`;
  if (fixedDelay !== undefined) return `${formatDuration(fixedDelay)} after each run ends`;
  if (at !== undefined) return `Once, at ${timeInZone(new Date(at), undefined)}`;
  if (trigger) return "Custom trigger";
  return initialDelay ? `Once, ${formatDuration(initialDelay)} after the start` : "Once, at the start";
}
