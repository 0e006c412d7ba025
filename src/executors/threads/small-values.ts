const MAX_KEYS = 16;
const MAX_TEXT = 1024;

/** A primitive that is cheap to clone, and cannot fail to. */
export function isSmallPrimitive(value: unknown): boolean {
  if (typeof value === "string") return value.length <= MAX_TEXT;
  return typeof value === "number" || typeof value === "boolean" || value === undefined || value === null;
}

/** A plain object with a few fields, all of which fit. */
export function isFlatObject(value: unknown, fits: (field: unknown) => boolean): value is object {
  if (typeof value !== "object" || value === null) return false;
  try {
    if (Object.getPrototypeOf(value) !== Object.prototype) return false;
    let keys = 0;
    for (const key in value) {
      if (++keys > MAX_KEYS || !fits((value as Record<string, unknown>)[key])) return false;
    }
    return true;
  } catch {
    // A getter threw. It will again when the value is cloned, and that is reported.
    return false;
  }
}

/** Whether JSON gives this value back unchanged. */
export function isJsonPrimitive(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  return value !== undefined && isSmallPrimitive(value);
}

/**
 * The arguments in a form that can share a message with those of other tasks, or `undefined` if they need their own.
 * A clone keeps the identity of objects, so two tasks that were given one object would see each other's changes to it;
 * hence the copy.
 */
export function batchable(args: unknown[]): unknown[] | undefined {
  let copy: unknown[] | undefined;
  for (let index = 0; index < args.length; index++) {
    const arg = args[index];
    if (isSmallPrimitive(arg)) continue;
    if (copy || !isFlatObject(arg, isSmallPrimitive)) return undefined;
    copy = args.slice();
    copy[index] = { ...arg };
  }
  return copy ?? args;
}
