import { lineage, ownMethod, registry } from "./registry.ts";

/**
 * Whether a prototype has an annotated method that another standard decorator replaced, told without constructing it.
 *
 * No object leads from such a class to its declaration, but source text does: the text of a class holds the text of
 * each method as it was written. So a method whose text is not in its class's has been replaced, and it is ours if
 * the function that we were given is in there. If we were given a wrapper too, only the method's name is left to go
 * by, and the answer errs towards yes, since a task must never be missed.
 */
export function hasWrappedAnnotation(prototype: object, kind: string): boolean {
  const holders = lineage(prototype);
  for (const [{ key, annotations }, given] of registry().unplaced) {
    if (!annotations.some((annotation) => annotation.kind === kind)) continue;
    if (holders.some((holder) => Object.hasOwn(holder, key) && replaced(holder, key, given))) return true;
  }
  return false;
}

function replaced(holder: object, key: string | symbol, given: object): boolean {
  const classText = sourceOf(ownMethod(holder, "constructor"));
  const method = ownMethod(holder, key);
  if (method && classText.includes(sourceOf(method))) return false;
  return classText.includes(sourceOf(given)) || !isWrittenAs(key, given);
}

/** Whether a function's text opens as a method of this name does, which a wrapper's does not. */
function isWrittenAs(key: string | symbol, method: object): boolean {
  return /^(?:async\s+)?([^\s(]+)\s*\(/.exec(sourceOf(method))?.[1] === key;
}

/** The source text of a function, whatever `toString` it has of its own. */
export function sourceOf(fn: object | undefined): string {
  return fn ? Function.prototype.toString.call(fn) : "";
}
