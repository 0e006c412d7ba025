import { AsyncResource } from "node:async_hooks";

// Made on import, before any request has a value in an `AsyncLocalStorage`.
const empty = new AsyncResource("springtick");

function inChildContext<A, R>(fn: (argument: A) => R, argument: A): R {
  return new AsyncResource("springtick").runInAsyncScope(fn, undefined, argument);
}

/** Calls `fn` where no `AsyncLocalStorage` has a value. Each call has a context of its own, for `enterWith` to change. */
export function inEmptyContext<A, R>(fn: (argument: A) => R, argument: A): R {
  return empty.runInAsyncScope(inChildContext<A, R>, undefined, fn, argument);
}
