import { begin } from "../policy/begin.ts";
import { takeQuestion } from "../policy/inquiry.ts";
import type { Claim } from "../stores/store.ts";
import type { TaskState } from "../tasks/state.ts";
import { Alarm } from "../time/alarms.ts";
import type { Parts } from "./parts.ts";
import type { Runner } from "./runner.ts";

const LARGEST_BATCH = 500;

/** After this long in handlers, the rest of a batch is given back, so that I/O and more urgent tasks get their turn. */
const LONGEST_TURN = 50;

/** Claims the tasks that are due, a batch for each turn of the event loop, and has their attempts made. */
export class Dispatcher {
  readonly #parts: Parts;
  readonly #runner: Runner;
  readonly #alarm = new Alarm(() => this.#turn());
  #active = false;
  #wakeAt = Infinity;
  #batchSize = LARGEST_BATCH;
  #claiming: Promise<void> | undefined;
  /** Whether work may be waiting for an attempt to end. */
  #wantsRoom = false;
  #saturated = false;

  constructor(parts: Parts, runner: Runner) {
    this.#parts = parts;
    this.#runner = runner;
  }

  start(): void {
    this.#active = true;
    this.wake();
  }

  /** No attempt starts from now on. Returns a promise if a claim is still on its way, to be given back. */
  stop(): Promise<void> | undefined {
    this.#active = false;
    return this.#claiming;
  }

  wake(): void {
    this.#wakeAt = Infinity;
    this.wakeBy(-Infinity);
  }

  /** Makes sure that there is a turn at `time` or before. */
  wakeBy(time: number): void {
    if (time >= this.#wakeAt || !this.#active) return;
    this.#wakeAt = time;
    if (this.#claiming === undefined) this.#parts.alarms.set(this.#alarm, this.#parts.timeline.toMonotonic(time));
  }

  roomFreed(): void {
    if (this.#wantsRoom) this.wakeBy(-Infinity);
  }

  #turn(): void {
    if (!this.#active || this.#claiming !== undefined) return;
    const { store, ledger, timeline, codes, settings, clock, reporter } = this.#parts;
    this.#wakeAt = Infinity;
    this.#wantsRoom = true;
    const limit = Math.min(settings.poolSize - this.#runner.attempts.size, this.#batchSize);
    const now = timeline.now();
    const claim = store.claim({ node: settings.node, now, limit, handlers: codes.room() });
    if (!(claim instanceof Promise)) {
      this.#dispatch(claim, limit, now);
      return;
    }
    this.#claiming = ledger
      .editedDuring(claim)
      .then(({ reply, edited }) => this.#dispatch(reply, limit, now, edited))
      .finally(() => {
        ledger.forgetEdited();
        this.#claiming = undefined;
        const time = this.#wakeAt;
        this.#wakeAt = Infinity;
        this.wakeBy(time);
      });
    reporter.watch(this.#claiming, "Due tasks could not be claimed");
    clock.track?.(this.#claiming);
  }

  #dispatch({ tasks, nextDueAt }: Claim, limit: number, claimedAt: number, edited?: ReadonlySet<string>): void {
    const { clock, ledger, reporter, codes, settings } = this.#parts;
    const unrun: string[] = [];
    let now = clock.monotonic();
    const turnEnds = now + LONGEST_TURN;
    let inTime = 0;
    for (const task of tasks) {
      if (now <= turnEnds) inTime++;
      // A handler earlier in the batch may have changed this task, or stopped the scheduler.
      if (task.claimedBy === null) continue;
      if (now > turnEnds || !this.#active || edited?.has(task.name)) unrun.push(task.name);
      else now = this.#startRun(task);
    }
    if (unrun.length > 0) reporter.watch(ledger.giveBack(unrun), "Claimed tasks could not be given back");
    this.#batchSize = Math.min(2 * (now > turnEnds ? inTime : this.#batchSize), LARGEST_BATCH);

    const behind = nextDueAt <= claimedAt;
    if (behind && limit === 0) {
      if (!this.#saturated) reporter.emit("saturated", { poolSize: settings.poolSize });
      this.#saturated = true;
      return;
    }
    this.#saturated &&= behind;
    // The tasks of a handler that is at its limit are not counted in `nextDueAt`.
    this.#wantsRoom = codes.limited;
    this.wakeBy(nextDueAt);
  }

  /** Returns the monotonic time after it. */
  #startRun(task: TaskState): number {
    const { codes, ledger, reporter } = this.#parts;
    const code = codes.of(task);
    const run = code === undefined ? undefined : begin(task);
    if (code !== undefined && run !== undefined) return this.#runner.start(task, run, code);

    task.claimedBy = null;
    takeQuestion(task, task.claimedAt);
    reporter.watch(ledger.save(task, task.claimedAt), "A task could not be saved");
    return this.#parts.clock.monotonic();
  }
}
