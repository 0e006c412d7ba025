import type { Clock } from "./clock.ts";

/** A smaller difference between the clocks is taken for rounding or drift. */
const LEAST_STEP = 20;

/**
 * Wall time, read as the monotonic clock plus an offset. The offset changes only in `sync`, so the scheduler sees a
 * step of the wall clock at one known moment, and never in the middle of a decision.
 */
export class Timeline {
  readonly #clock: Clock;
  readonly #onStep: (step: number) => void;
  /** The true offset is from `#offset` up to `#ceiling`, for all that the readings since the last step can tell. */
  #offset = Number.NaN;
  #ceiling = Number.NaN;
  #followsStore = false;

  constructor(clock: Clock, onStep: (step: number) => void) {
    this.#clock = clock;
    this.#onStep = onStep;
    this.sync();
  }

  /** Epoch milliseconds; never ahead of the wall clock as of the last `sync`. */
  now(): number {
    return this.toWall(this.#clock.monotonic());
  }

  toWall(monotonic: number): number {
    return Math.floor(monotonic + this.#offset);
  }

  toMonotonic(time: number): number {
    return time - this.#offset;
  }

  sync(): void {
    if (this.#followsStore) return;
    const before = this.#clock.monotonic();
    const wall = this.#clock.now();
    this.#adjust(before, wall, this.#clock.monotonic());
  }

  /** Takes a reading of a store's clock. From the first one on, that is the wall clock. */
  observe(before: number, time: number, after: number): void {
    if (this.#clock.simulated) return;
    if (!this.#followsStore) this.#offset = this.#ceiling = Number.NaN;
    this.#followsStore = true;
    this.#adjust(before, time, after);
  }

  /** The time is rounded down and was read between two monotonic readings, which bounds the true offset. */
  #adjust(before: number, time: number, after: number): void {
    const least = time - after;
    const most = time + 1 - before;
    if (least < this.#ceiling && this.#offset < most) {
      this.#offset = Math.max(this.#offset, least);
      this.#ceiling = Math.min(this.#ceiling, most);
      return;
    }

    // From bound to bound, so that a pause between the readings, now or earlier, is not taken for a step.
    const step = Math.round(least - this.#offset);
    const certain = Math.max(least - this.#ceiling, this.#offset - most);
    this.#offset = least;
    this.#ceiling = most;
    if (certain >= LEAST_STEP) this.#onStep(step);
  }
}
