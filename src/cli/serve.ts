import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { OptionError, type SchedulerOptions, type TaskStatus } from "../index.ts";
import { describeError } from "../tasks/errors.ts";
import { show } from "../validation/options.ts";
import { loadTasks } from "./load-tasks.ts";
import type { ListedTask, Report } from "./reports/report.ts";
import { scheduleWording } from "./schedule-in-words.ts";
import { ServedScheduler } from "./served-scheduler.ts";
import type { StopRequests } from "./signals.ts";

const ENDINGS = ["succeeded", "failed", "timedOut", "cancelled", "lost", "skipped"] as const;

/** How long a second signal leaves for recording the aborted runs, in milliseconds. */
const LAST_WRITES = 5000;

/** How a durable store refuses a task whose name may differ at the next start. */
const NO_LASTING_NAME = /a task needs the name option|looks minified/;

/** Loads the tasks, and runs them until a signal comes or the user's code stops the scheduler. */
export async function serve(
  patterns: readonly string[],
  options: SchedulerOptions,
  report: Report,
  stop: StopRequests,
): Promise<void> {
  const { scheduler, release } = reportingScheduler(report, options);
  // A started scheduler keeps the event loop alive, so this is a scheduler that was stopped or never got to start.
  const idle = once(process, "beforeExit").then(() => "idle" as const);

  const outcome = await Promise.race([start(scheduler, patterns, report).catch(withCure), stop.first, idle]);
  if (outcome === "idle") throw new Error("Loading never ended: something awaits a promise that nothing can settle.");
  if (outcome === "started") {
    const tasks = await Promise.race([scheduler.ownTasks(report.waiting).then(inWords), stop.first, idle]);
    if (typeof tasks === "object") report.tasks(tasks);
  }
  release();

  const signal = await Promise.race([stop.first, idle]);
  if (signal !== "idle") {
    report.stopping(signal);
    const aborted = stop.second.then((second) => {
      report.aborting(second);
      return Promise.race([scheduler.stop({ timeout: 0 }), setTimeout(LAST_WRITES, "gaveUp" as const)]);
    });
    if ((await Promise.race([scheduler.stop(), aborted])) === "gaveUp") {
      report.warning("Leaving before the store has answered. Runs whose end is not recorded count as lost.");
    }
  }
  report.stopped();
}

/** Node would end the process, and with it every task, for one `await` that a handler left out. */
function surviveRejections(report: Report): void {
  process.on("unhandledRejection", (reason) => {
    const { message, stack } = describeError(reason);
    report.warning(`A promise that nothing awaits was rejected: ${stack ?? message}`);
  });
}

async function start(scheduler: ServedScheduler, patterns: readonly string[], report: Report): Promise<"started"> {
  const { conditional } = await loadTasks(scheduler, patterns);
  surviveRejections(report);
  await scheduler.start();
  if (scheduler.hasWork || conditional) return "started";
  // Without this, the other nodes would report this one as lost.
  await scheduler.stop();
  throw noTasks(patterns);
}

function withCure(error: unknown): never {
  if (error instanceof OptionError && NO_LASTING_NAME.test(error.message)) {
    error.message += " To keep nothing between starts, use --store memory.";
  }
  throw error;
}

/** A scheduler whose events go to the report. Those about runs wait for `release`, so that the tasks come first. */
function reportingScheduler(
  report: Report,
  options: SchedulerOptions,
): { scheduler: ServedScheduler; release(): void } {
  let held: (() => void)[] | undefined = [];
  const inTurn = (tell: () => void) => (held ? held.push(tell) : tell());

  // The events tell of failures and of `run.log`, whose lines reach the logger too, as "[task] text".
  const ignore = () => {};
  const warn = (message: string) => message.startsWith("[") || report.warning(message);
  const logger = { debug: ignore, info: ignore, warn, error: warn };
  const scheduler = new ServedScheduler({ ...options, logger, errorHandler: ignore });
  for (const ending of ENDINGS) scheduler.on(ending, (record) => inTurn(() => report.run(record)));
  scheduler.on("logged", (line) => inTurn(() => report.log(line)));
  scheduler.on("taskChanged", async ({ task, change }) => {
    // The table will show what has changed before it.
    if (change !== "rescheduled" || held) return;
    for (const listed of await inWords([await scheduler.task(task).status()])) report.rescheduled(listed);
  });

  function release(): void {
    for (const tell of held ?? []) tell();
    held = undefined;
  }
  return { scheduler, release };
}

async function inWords(tasks: readonly TaskStatus[]): Promise<ListedTask[]> {
  const wording = await scheduleWording(tasks);
  return tasks.map((status) => ({ status, schedule: wording(status.options) }));
}

function noTasks(patterns: readonly string[]): Error {
  return new Error(
    `No tasks were found in ${patterns.map(show).join(", ")}. Export a class with a @Scheduled method, ` +
      "an instance of one, or a default function that takes the scheduler.",
  );
}
