import { once } from "node:events";
import { TaskScheduler, type TaskStatus } from "../index.ts";
import { show } from "../validation/options.ts";
import { loadTasks } from "./load-tasks.ts";
import type { ListedTask, Report } from "./reports/report.ts";
import { scheduleWording } from "./schedule-in-words.ts";
import type { StopRequests } from "./signals.ts";

const ENDINGS = ["succeeded", "failed", "timedOut", "cancelled", "lost", "skipped"] as const;

/** Loads the tasks, and runs them until a signal comes or the user's code stops the scheduler. */
export async function serve(
  patterns: readonly string[],
  configFiles: readonly string[] | undefined,
  report: Report,
  stop: StopRequests,
): Promise<void> {
  const { scheduler, release } = reportingScheduler(report, configFiles);
  // A started scheduler keeps the event loop alive, so this is a scheduler that was stopped or never got to start.
  const idle = once(process, "beforeExit").then(() => "idle" as const);

  const starting = loadTasks(scheduler, patterns).then((loaded) => scheduler.start().then(() => loaded));
  const outcome = await Promise.race([starting, stop.first, idle]);
  if (outcome === "idle") throw new Error("Loading never ended: something awaits a promise that nothing can settle.");
  if (typeof outcome === "object") {
    const tasks = await allTasks(scheduler);
    if (tasks.length === 0 && !outcome.conditional) throw noTasks(patterns);
    report.tasks(await inWords(tasks));
  }
  release();

  const signal = await Promise.race([stop.first, idle]);
  if (signal !== "idle") {
    report.stopping(signal);
    const aborted = stop.second.then((second) => {
      report.aborting(second);
      return scheduler.stop({ timeout: 0 });
    });
    await Promise.race([scheduler.stop(), aborted]);
  }
  report.stopped();
}

/** A scheduler whose events go to the report. Those about runs wait for `release`, so that the tasks come first. */
function reportingScheduler(
  report: Report,
  properties: readonly string[] | undefined,
): { scheduler: TaskScheduler; release(): void } {
  let held: (() => void)[] | undefined = [];
  const inTurn = (tell: () => void) => (held ? held.push(tell) : tell());

  // The events tell of failures and of `run.log`, whose lines reach the logger too, as "[task] text".
  const ignore = () => {};
  const warn = (message: string) => message.startsWith("[") || report.warning(message);
  const logger = { debug: ignore, info: ignore, warn, error: warn };
  const scheduler = new TaskScheduler({ logger, errorHandler: ignore, properties });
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

async function allTasks(scheduler: TaskScheduler): Promise<TaskStatus[]> {
  const tasks: TaskStatus[] = [];
  let after: string | undefined;
  do {
    const page = await scheduler.tasks({ limit: 10_000, after });
    tasks.push(...page);
    after = page.next;
  } while (after !== undefined);
  return tasks;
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
