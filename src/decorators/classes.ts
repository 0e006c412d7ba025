import { sourceOf } from "./wrapped.ts";

export type Class = (new () => object) & { readonly prototype: object };

/** A class itself, or the class of an instance or prototype. */
export function classOf(target: object): Class {
  return (typeof target === "function" ? target : target.constructor) as Class;
}

/** Whether a class needs arguments to be constructed. */
export function takesParameters(type: Class): boolean {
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

export function isClassLike(value: unknown): value is Class {
  return typeof value === "function" && value !== Object && isObject(value.prototype);
}

export function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}
