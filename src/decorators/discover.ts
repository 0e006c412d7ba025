import type { AnyThreadTask } from "../executors/threads/thread-task.ts";
import type { TaskOptions } from "../tasks/options.ts";
import type { Handler } from "../tasks/run.ts";
import { ownerOf } from "../tasks/spec.ts";
import { OptionError } from "../validation/options.ts";
import { annotationsOf } from "./registry.ts";
import { SCHEDULED } from "./scheduled.ts";
import { className } from "./site.ts";
import { hasWrappedAnnotation } from "./wrapped.ts";

export interface DeclaredTask {
  readonly name: string;
  /** The method's name. */
  readonly key: string | symbol;
  /** The class's name, if the task's name was derived from it. */
  readonly derivedFrom: string | undefined;
  /** Without `name`. */
  readonly options: TaskOptions;
  /** Calls the method as it is at the time of the call. */
  readonly handler: Handler;
  /** How a thread finds the method. Throws if no thread can. */
  readonly onThread?: () => AnyThreadTask;
}

/** The tasks of an instance's methods, or of a class's static methods. Inherited ones count, under the heir's name. */
export function declaredTasks(target: object): DeclaredTask[] {
  const owner = className(target);
  return [...annotationsOf<TaskOptions>(target, SCHEDULED)].flatMap(([key, schedules]) => {
    const handler: Handler = (run) => Reflect.apply(Reflect.get(target, key), target, [run]);
    if (typeof Reflect.get(target, key) !== "function") {
      throw new TypeError(`${ownerOf(`${owner}.${String(key)}`)}: a property that is no function hides the method.`);
    }
    return schedules.map(({ name, ...options }, index) => {
      if (name !== undefined) return { name, key, derivedFrom: undefined, options, handler };
      if (owner === "") throw new OptionError(`${ownerOf(String(key))}: its class has no name, so give it a name.`);
      const suffix = index === 0 ? "" : `#${index + 1}`;
      return { name: `${owner}.${String(key)}${suffix}`, key, derivedFrom: owner, options, handler };
    });
  });
}

/** Whether an instance, a class (by its static methods) or a prototype is known to have something to register. */
export function hasTasks(target: object): boolean {
  // `in` comes first because some proxies, such as RPC clients, answer every read with a function.
  const configures = "configureTasks" in target && typeof target.configureTasks === "function";
  return annotationsOf(target, SCHEDULED).size > 0 || configures;
}

/** Whether a prototype has a task that `hasTasks` cannot see until its class has been constructed. */
export function hasWrappedTasks(prototype: object): boolean {
  return hasWrappedAnnotation(prototype, SCHEDULED);
}
