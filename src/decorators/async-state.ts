import type { NamedExecutors } from "../executors/named-executors.ts";

/** A scheduler's call of a method. The run has been through its executor already. */
interface ScheduledCall {
  readonly target: object;
  readonly key: string | symbol;
}

interface AsyncState {
  /** By a registered instance, class or prototype: its scheduler's executors. */
  readonly owners: WeakMap<object, NamedExecutors>;
  /** For the objects that no scheduler has. */
  unowned?: NamedExecutors;
  /** The call that is on the stack, and has not reached its `@Async` yet. */
  calling?: ScheduledCall | undefined;
  /** By the run, for a call that a decorator above `@Async` passes on after an `await`. */
  readonly calls: WeakMap<object, ScheduledCall>;
}

// Every copy of the package in a process shares the state, so a change to its shape needs a new key.
const STATE = Symbol.for("springtick.async.v1");

export function asyncState(): AsyncState {
  const shared = globalThis as { [STATE]?: AsyncState };
  shared[STATE] ??= { owners: new WeakMap(), calls: new WeakMap(), calling: undefined };
  return shared[STATE];
}

/** Calls an `@Async` method for a run, in such a way that it does not go to its executor a second time. */
export function callInPlace(target: object, key: string | symbol, run: object): unknown {
  const state = asyncState();
  state.calling = { target, key };
  state.calls.set(run, state.calling);
  try {
    return Reflect.apply(Reflect.get(target, key), target, [run]);
  } finally {
    state.calling = undefined;
  }
}

/** Whether a call that has reached a method's `@Async` came from `callInPlace`. */
export function isCallInPlace(state: AsyncState, target: unknown, key: string | symbol, first: unknown): boolean {
  const call = state.calling ?? (typeof first === "object" ? state.calls.get(first as object) : undefined);
  if (call === undefined || call.target !== target || call.key !== key) return false;
  state.calling = undefined;
  return true;
}
