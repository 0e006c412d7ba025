/** How long an interrupted task has to return before it is ended by force or abandoned, in milliseconds. */
export const GRACE = 1000;

/** `setTimeout` fires at once if it is given more milliseconds than this. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Calls back after any number of milliseconds. Returns the function that cancels it. */
export function after(ms: number, callback: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (left: number) => {
    timer = left > LONGEST_TIMER ? setTimeout(wait, LONGEST_TIMER, left - LONGEST_TIMER) : setTimeout(callback, left);
  };
  wait(ms);
  return () => clearTimeout(timer);
}

const watchers = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls back when the signal aborts. Returns the function that cancels it.
 * Tasks that share a signal share one listener, since Node warns of a leak at eleven and adds each in linear time.
 */
export function whenAborted(signal: AbortSignal, callback: () => void): () => void {
  const callbacks = watchers.get(signal) ?? new Set();
  if (callbacks.size === 0) {
    watchers.set(signal, callbacks);
    signal.addEventListener("abort", notifyWatchers);
  }
  callbacks.add(callback);
  return () => {
    callbacks.delete(callback);
    if (callbacks.size === 0) signal.removeEventListener("abort", notifyWatchers);
  };
}

function notifyWatchers(this: AbortSignal): void {
  for (const callback of watchers.get(this) ?? []) callback();
}
