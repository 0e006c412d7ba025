import { inEmptyContext } from "../async/context.ts";
import type { Clock } from "./clock.ts";
import { Queued, TimeQueue } from "./time-queue.ts";

export class Alarm extends Queued {
  readonly ring: () => void;

  constructor(ring: () => void) {
    super();
    this.ring = ring;
  }
}

/** Any number of alarms on the monotonic clock, served by one timer. */
export class Alarms {
  readonly #clock: Clock;
  readonly #onWake: () => void;
  readonly #queue = new TimeQueue<Alarm>();
  #state: "off" | "waiting" | "ringing" = "off";
  #keepAlive = true;
  #timerAt = Infinity;
  #cancelTimer: (() => void) | undefined;

  /** `onWake` is called whenever the timer fires, before any alarm rings. */
  constructor(clock: Clock, onWake: () => void) {
    this.#clock = clock;
    this.#onWake = onWake;
  }

  turnOn(keepAlive: boolean): void {
    this.#keepAlive = keepAlive;
    if (this.#state === "ringing") return;
    this.#state = "waiting";
    this.#setTimer();
  }

  turnOff(): void {
    this.#state = "off";
    this.#cancelTimer?.();
  }

  /** Sets or moves an alarm. `Infinity` clears it. */
  set(alarm: Alarm, time: number): void {
    this.#queue.remove(alarm);
    if (time === Infinity) return;
    this.#queue.add(alarm, time);
    if (this.#state === "waiting" && time < this.#timerAt) this.#setTimer();
  }

  #setTimer(): void {
    this.#cancelTimer?.();
    this.#timerAt = this.#queue.firstTime;
    // A timer keeps the async context that it was set in, which may be a user's request.
    inEmptyContext(() => {
      this.#cancelTimer = this.#clock.setTimer(this.#timerAt - this.#clock.monotonic(), this.#wake, this.#keepAlive);
    }, undefined);
  }

  readonly #wake = (): void => {
    this.#state = "ringing";
    this.#onWake();
    // An alarm that is set while these ring waits for the next wake, however soon it is due, so that I/O gets its turn.
    const now = this.#clock.monotonic();
    const due: Alarm[] = [];
    for (let alarm = this.#queue.takeDue(now); alarm !== undefined; alarm = this.#queue.takeDue(now)) due.push(alarm);
    for (const alarm of due) alarm.ring();
    if (this.#state !== "ringing") return;
    this.#state = "waiting";
    this.#setTimer();
  };
}
