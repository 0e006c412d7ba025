import { toFileUrl } from "../../loader/load-module.ts";
import { type Rule, readOptions, readValue } from "../../validation/options.ts";
import { boolean, satisfying, text } from "../../validation/rules.ts";

/** Where a thread finds a task's code. */
export interface Target {
  /** A `file:` URL. */
  readonly module: string;
  /** The export; with `method`, the export or the name of a class among the exports. */
  readonly name: string;
  readonly method?: string;
  readonly static?: boolean;
  /** The kind of a decorator that has run on the calling thread, as have those above it. Its annotation has the rest. */
  readonly beneath?: string | undefined;
  /** The first argument holds the plain fields of a scheduled run, to which the thread adds the rest. */
  readonly takesRun?: boolean;
}

/** Names a function that a pool thread can import. It is plain data, so any copy of the package can run it. */
export interface ThreadTask<Args extends unknown[] = unknown[], Result = unknown> {
  readonly kind: "springtick.threadTask";
  readonly target: Target;
  /** The same for all tasks with the same target. */
  readonly key: string;
  /** Never set: it carries the types. */
  readonly signature?: (...args: Args) => Result;
}

export type AnyThreadTask = Omit<ThreadTask, "signature">;
type AnyFunction = (...args: never[]) => unknown;
type Untyped = (...args: unknown[]) => unknown;
type TaskFor<F extends AnyFunction> = ThreadTask<Parameters<F>, Awaited<ReturnType<F>>>;

export const moduleRule: Rule<string | URL> = satisfying(
  "a path or a file: URL, such as import.meta.url or, in CommonJS and its bundles, __filename",
  (value) => (value instanceof URL ? value.protocol === "file:" : typeof value === "string" && value !== ""),
);

/**
 * Names an exported function to run on a thread. A relative path counts from the working directory.
 *
 * @example
 * import type { resize } from "./images.ts";
 * const task = threadTask<typeof resize>(new URL("./images.ts", import.meta.url), "resize");
 */
export function threadTask<F extends AnyFunction = Untyped>(module: string | URL, exportName = "default"): TaskFor<F> {
  return taskFor({
    module: toFileUrl(readValue("threadTask", "the module", moduleRule, module)),
    name: readValue("threadTask", "the export's name", text, exportName),
  });
}

/**
 * Names a method to run on a thread. `owner` is the name of an export, or else of a class among the exports.
 * Each thread makes one instance of a class, with no arguments; an exported instance is used as it is.
 * `static` is needed only if the class has both a static method and an instance method of that name.
 */
export function threadMethod<F extends AnyFunction = Untyped>(
  module: string | URL,
  owner: string,
  method: string,
  options: { static?: boolean } = {},
): TaskFor<F> {
  return taskFor({
    module: toFileUrl(readValue("threadMethod", "the module", moduleRule, module)),
    name: readValue("threadMethod", "the class's name", text, owner),
    method: readValue("threadMethod", "the method's name", text, method),
    ...readOptions<typeof options>("threadMethod", { static: boolean }, options),
  });
}

/** The same task as a scheduled run: it is submitted with the run's plain fields, and called with a whole run. */
export function takingRun(task: AnyThreadTask): ThreadTask<[fields: object]> {
  return taskFor({ ...task.target, takesRun: true });
}

/** Whether a value came from `threadTask` or `threadMethod`, in any copy of the package. */
export function isThreadTask(value: unknown): value is ThreadTask {
  return (value as Partial<ThreadTask> | null | undefined)?.kind === "springtick.threadTask";
}

export function taskFor(target: Target): AnyThreadTask {
  return { kind: "springtick.threadTask", target, key: JSON.stringify(target) };
}
