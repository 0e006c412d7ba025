import { SLOTS } from "./shared-memory.ts";

/** A thread is given about this many milliseconds of work at a time. */
export const LOOKAHEAD = 10;

/** Decides how many jobs a thread is given at a time: one if they are slow, hundreds if they are tiny. */
export class Pace {
  #window = 1;
  #finished = 0;
  #since = 0;

  finished(count: number): void {
    this.#finished += count;
  }

  /** How many more jobs to send to a thread that holds `held`. It is topped up only once half have gone. */
  room(held: number, now: number): number {
    if (held > this.#window / 2) return 0;
    if (this.#finished > 0) {
      const fitInLookahead = Math.floor((this.#finished * LOOKAHEAD) / Math.max(now - this.#since, 0.001));
      // Growth is gradual, since a few quick tasks say little about the next.
      this.#window = Math.max(1, Math.min(fitInLookahead, Math.max(this.#window, this.#finished * 4), SLOTS));
    }
    if (this.#finished > 0 || held === 0) this.#since = now;
    this.#finished = 0;
    return this.#window - held;
  }
}
