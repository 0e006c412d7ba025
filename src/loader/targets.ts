import { hasTasks, hasWrappedTasks } from "../decorators/discover.ts";
import { lineage } from "../decorators/registry.ts";
import { className } from "../decorators/site.ts";
import { sourceOf } from "../decorators/wrapped.ts";

type Class = (new () => object) & { readonly prototype: object };

/**
 * What to register among exported values: instances with tasks, a new instance of each class with tasks, and classes
 * with static tasks. A class is passed over when an instance or a subclass of it is there to do its work.
 */
export function targetsAmong(exported: readonly unknown[]): object[] {
  const values = [...new Set(exported)];
  const instances = values.filter(isObject);
  const classesOfInstances = instances.map((instance) => Object.getPrototypeOf(instance)?.constructor);
  const classes = [...new Set([...values, ...classesOfInstances])].filter(isClassLike);
  const extended = new Set(classes.flatMap((type) => lineage(type.prototype).slice(1)));
  const leaves = classes.filter((type) => !extended.has(type.prototype));
  const constructed = new Set(classesOfInstances);
  return [
    ...instances.filter(hasTasks),
    ...construct(leaves.filter((type) => !constructed.has(type))),
    ...leaves.filter(hasTasks),
  ];
}

function construct(classes: readonly Class[]): object[] {
  // Each class that is looked at or constructed accounts for its declarations, which leaves fewer to suspect the
  // others of. So the plain cases go first, and those that could only be refused go last.
  const plain = new Set(classes.filter((type) => hasTasks(type.prototype)));
  const others = classes.filter((type) => !plain.has(type));
  const instances = [...plain].map(instantiate);
  for (const type of [...others.filter((type) => !takesParameters(type)), ...others.filter(takesParameters)]) {
    if (hasTasks(type.prototype) || hasWrappedTasks(type.prototype)) instances.push(instantiate(type));
  }
  return instances.filter(hasTasks);
}

function instantiate(type: Class): object {
  if (!takesParameters(type)) return new type();
  const name = className(type);
  throw new TypeError(
    `Class ${name} has tasks, but its constructor takes parameters. ` +
      `Export an instance, as in: export const tasks = new ${name}(…);`,
  );
}

function takesParameters(type: Class): boolean {
  if (type.length > 0) return true;
  // A constructor that was left out, or that a compiler wrote, hands its arguments on. Only a parent in class syntax
  // counts, because the parameters of built-ins such as EventEmitter are optional.
  const parent: unknown = Object.getPrototypeOf(type);
  const choosesArguments = /\bsuper\s*\((?!\s*\.\.\.)/.test(sourceOf(type));
  return !choosesArguments && isClass(parent) && takesParameters(parent);
}

/** Whether a value is written in class syntax. */
export function isClass(value: unknown): value is Class {
  return isClassLike(value) && sourceOf(value).startsWith("class");
}

function isClassLike(value: unknown): value is Class {
  return typeof value === "function" && value !== Object && isObject(value.prototype);
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}
