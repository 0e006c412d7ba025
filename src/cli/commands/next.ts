import { type Command, InvalidArgumentError, Option } from "commander";
import type { CronDialect, CronExpression } from "../../cron/index.ts";
import { parseInstant } from "../../time/instant.ts";
import { print } from "../output.ts";
import { timeInZone } from "../times.ts";

interface Flags {
  readonly zone?: string;
  readonly dialect?: CronDialect;
  readonly count: number;
  readonly from?: string;
}

const MAX_COUNT = 10_000;
const WALL_TIME = /^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?$/i;

export function addNextCommand(program: Command): void {
  program
    .command("next")
    .description("say what a cron expression means, and list its coming times")
    .argument("<expression>", "five, six or seven fields, or a macro such as @daily; in quotes")
    .option("-z, --zone <zone>", "an IANA time zone (default: the host's)")
    .addOption(
      new Option("-d, --dialect <dialect>", "how to read it, if not by the number of fields").choices([
        "unix",
        "spring",
        "quartz",
      ]),
    )
    .option("-n, --count <number>", "how many times to list", readCount, 5)
    .option("-f, --from <time>", "list the times after this ISO 8601 date or time (default: now)")
    .allowExcessArguments()
    .addHelpText(
      "after",
      `
Examples:
  springtick next "0 0 9 * * MON-FRI" --zone Asia/Shanghai
  springtick next "30 2 * * *" --zone America/New_York --from 2030-03-09 --count 3`,
    )
    .action(next);
}

async function next(text: string, { zone, dialect, count, from }: Flags, command: Command): Promise<void> {
  if (command.args.length > 1) command.error('error: Put the expression in quotes, as in: springtick next "0 9 * * *"');
  const [cron, { cronInWords }] = await Promise.all([import("../../cron/index.ts"), import("../../cron/words.ts")]);
  const expression = cron.CronExpression.parse(text, { zone, dialect });
  const start = from === undefined ? new Date() : readFrom(from, expression.zone, cron.CronExpression.parse);

  const lines = [cronInWords(expression), `Zone ${expression.zone}, ${expression.dialect} dialect`, ""];
  let time: Date | null = start;
  for (let listed = 0; listed < count && time !== null; listed++) {
    time = expression.next(time);
    lines.push(time === null ? "No further times." : timeInZone(time, expression.zone));
  }
  print(lines.join("\n"));
}

function readCount(text: string): number {
  const count = /^\d+$/.test(text) ? Number(text) : 0;
  if (count < 1 || count > MAX_COUNT) throw new InvalidArgumentError(`It must be from 1 to ${MAX_COUNT}.`);
  return count;
}

/** A time with no offset is read on the zone's clocks, as the cron expression for that one moment would be. */
function readFrom(text: string, zone: string, parse: typeof CronExpression.parse): Date {
  const instant = parseInstant(text);
  if (!Number.isNaN(instant)) return new Date(instant);

  const [, year, month, day, hour = "00", minute = "00", second = "00"] = WALL_TIME.exec(text) ?? [];
  const wall = parseInstant(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`);
  const inRange = Number(year) >= 1970 && Number(year) <= 2199 && Number(hour) < 24;
  const moment = `${second} ${minute} ${hour} ${day} ${month} ? ${year}`;
  const time = inRange && !Number.isNaN(wall) ? parse(moment, { zone }).next(wall - 2 * 86_400_000) : null;
  if (time !== null) return time;
  const examples = "2030-01-31, 2030-01-31T09:00 (from 1970 to 2199) or 2030-01-31T09:00:00+01:00";
  throw new RangeError(`--from must be a date or time such as ${examples}; got ${JSON.stringify(text)}.`);
}
