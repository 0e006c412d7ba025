/** A store in memory answers at once, and a promise for each answer would cost more than the rest of a firing. */
export type MaybePromise<T> = T | Promise<T>;

/** Calls `next` with the value: now if it is here, otherwise when it comes. */
export function after<T, R>(value: MaybePromise<T>, next: (value: T) => MaybePromise<R>): MaybePromise<R> {
  return value instanceof Promise ? value.then(next) : next(value);
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}
