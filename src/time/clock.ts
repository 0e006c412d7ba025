/** The scheduler's only source of time. Tests use `ManualClock`. */
export interface Clock {
  /** The wall clock, in whole epoch milliseconds. It can be set, and so can step either way. */
  now(): number;
  /** Milliseconds from some fixed moment. It never steps. */
  monotonic(): number;
  /**
   * Calls `wake` once, after `delay` ms at the latest, and within a second of a step of the wall clock. It may call it
   * sooner, so the caller checks the time. Returns a function that cancels the timer.
   */
  setTimer(delay: number, wake: () => void, keepAlive: boolean): () => void;
  /** Whether its time is made up. A durable store then goes by it too, and leases are renewed without a thread. */
  readonly simulated?: boolean;
  /** Is told of work that takes real time, so that a simulated clock can let it finish. */
  track?(work: PromiseLike<unknown>): void;
}

// Node's timers do not notice the wall clock stepping, and overflow after 24.8 days. Short sleeps cure both.
const LONGEST_SLEEP = 900;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  setTimer(delay, wake, keepAlive) {
    // An unreferenced immediate would not wake a sleeping event loop, so a daemon takes the 1 ms of a timeout.
    if (delay <= 0 && keepAlive) {
      const immediate = setImmediate(wake);
      return () => clearImmediate(immediate);
    }
    const timeout = setTimeout(wake, Math.min(Math.max(Math.ceil(delay), 1), LONGEST_SLEEP));
    if (!keepAlive) timeout.unref();
    return () => clearTimeout(timeout);
  },
};
