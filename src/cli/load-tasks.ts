import { hasTasks } from "../decorators/discover.ts";
import type { TaskScheduler } from "../index.ts";
import { loadModules, targetsOf } from "../loader/scan.ts";
import { isClass } from "../loader/targets.ts";

type SetUp = (scheduler: TaskScheduler) => unknown;

/** Does what `scheduler.scan` does, and then calls each default-exported function with the scheduler. */
export async function loadTasks(scheduler: TaskScheduler, patterns: readonly string[]): Promise<void> {
  const modules = await loadModules(patterns);
  for (const target of targetsOf(modules)) scheduler.register(target);
  for (const setUp of new Set(modules.map((exports) => exports.default).filter(isSetUp))) await setUp(scheduler);
}

function isSetUp(value: unknown): value is SetUp {
  // A class that was compiled to ES5 is a plain function too.
  return typeof value === "function" && !isClass(value) && !hasTasks(value) && !hasTasks(value.prototype ?? {});
}
