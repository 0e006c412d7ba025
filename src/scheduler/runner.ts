import { inEmptyContext } from "../async/context.ts";
import { isThenable, type MaybePromise } from "../async/maybe.ts";
import { handBack } from "../policy/begin.ts";
import { conclude, heldRun, type Outcome, release } from "../policy/end.ts";
import { settle } from "../policy/settle.ts";
import { isSuspect } from "../policy/takeover.ts";
import { RunCancelledError, TimeoutError } from "../tasks/errors.ts";
import type { Run, RunReason } from "../tasks/run.ts";
import { ownerOf } from "../tasks/spec.ts";
import type { LiveRun, TaskState } from "../tasks/state.ts";
import { formatDuration } from "../time/duration.ts";
import { Attempt } from "./attempt.ts";
import { awaitHandler } from "./caller.ts";
import type { Code } from "./codes.ts";
import type { LaunchHooks } from "./launch.ts";
import { outcomeOf } from "./outcome.ts";
import type { Parts } from "./parts.ts";
import { Pool } from "./pool.ts";

export interface RunnerHost {
  /** The handler has returned a promise. */
  pending(attempt: Attempt): void;
  /** The promise has not settled at once. */
  staying(attempt: Attempt): void;
  /** The handler held the event loop for this long before it returned. */
  returned(attempt: Attempt, after: number): void;
  /** The attempt's next deadline has moved. */
  moved(attempt: Attempt): void;
  ended(attempt: Attempt, at: number): void;
  /** The attempt's end is in the store, and its place in the pool is free. */
  freed(): void;
}

const OFFER_AGAIN_AFTER = 100;

/** Calls handlers, and records how they went. */
export class Runner {
  readonly #parts: Parts;
  readonly #host: RunnerHost;
  readonly attempts: Pool;
  /** Whether the end of every attempt has reached the store. */
  allSaved = true;
  #calling: Attempt | undefined;
  /** When a handler last gave the event loop back, on the monotonic clock. */
  #lastReturned = -Infinity;

  constructor(parts: Parts, host: RunnerHost) {
    this.#parts = parts;
    this.#host = host;
    this.attempts = new Pool(parts, (attempt) => host.staying(attempt));
  }

  /** Whether a handler is on the call stack. */
  get calling(): boolean {
    return this.#calling !== undefined;
  }

  find(token: number): Attempt | undefined {
    return this.#calling?.token === token ? this.#calling : this.attempts.get(token);
  }

  /** Makes the attempt that `begin` decided on. Returns the monotonic time at which the handler returned. */
  start(task: TaskState, run: LiveRun, code: Code): number {
    const { clock } = this.#parts;
    const attempt = new Attempt(task, run, code, this.#parts);
    const { way } = code;
    this.#calling = attempt;
    code.running++;
    const suspect = isSuspect(run);
    if (task.records.length > 0 && !suspect) this.#saveStart(attempt);
    if (way.on === "loop" && !suspect) this.#announce(attempt);
    else attempt.started = clock.monotonic();

    let threw = false;
    let pending = false;
    let result: unknown;
    try {
      result = suspect ? this.#callWhenSaved(attempt) : this.#call(attempt);
      pending = isThenable(result);
    } catch (error) {
      threw = true;
      result = error;
    }
    const returned = clock.monotonic();
    this.#host.returned(attempt, returned - attempt.started);
    // No alarm can ring while a handler holds the event loop.
    if (returned > attempt.timeoutAt) this.timeOut(attempt);
    this.#lastReturned = returned;

    if (pending) this.#await(attempt, result as PromiseLike<unknown>);
    else this.#end(attempt, threw, result, returned);
    this.#calling = undefined;
    return returned;
  }

  /** Somebody changed the task while this node held it, so the end of its attempt is applied to what is there now. */
  refused(task: TaskState): MaybePromise<void> {
    const attempt = this.find(task.token);
    if (attempt?.claimed === task) return this.#finishInStore(attempt);
  }

  /** Records the attempt as timed out, and aborts it. Its handler still counts as running until it returns. */
  timeOut(attempt: Attempt): void {
    if (attempt.verdict !== undefined || attempt.ended) return;
    const error = new TimeoutError(`${ownerOf(attempt.name)} timed out after ${formatDuration(attempt.plan.timeout)}.`);
    const outcome: Outcome = {
      status: "timedOut",
      retryable: true,
      details: { error: { name: error.name, message: error.message } },
    };
    this.#abort(attempt, outcome, error);
    attempt.claimed = undefined;
    this.#parts.results.note(attempt, true, error);
    const saved = this.#parts.ledger.edit(attempt.name, (task, now) => {
      const run = heldRun(task, attempt.token);
      if (run !== undefined) conclude(task, run, outcomeOf(attempt, true, error), now);
    });
    this.#parts.attend(saved);
    this.#parts.reporter.failed(error, attempt.view);
  }

  interrupt(attempt: Attempt, reason: RunReason): void {
    if (attempt.verdict !== undefined || attempt.ended) return;
    const error = new RunCancelledError(`${ownerOf(attempt.name)}: the run was ${reason}.`);
    this.#abort(attempt, { status: "cancelled", retryable: false, details: { reason } }, error);
  }

  /** Saves the starts of the attempts that have turned out to be long. A store may be slowed by claims that stay. */
  saveLongStarts(startedBefore: number): void {
    for (const attempt of this.attempts.values()) {
      if (!attempt.ended && attempt.started < startedBefore) this.#saveStart(attempt, true);
    }
  }

  /** Another node may take the run over. If the handler succeeds all the same before that, its result counts. */
  leaseLost(attempt: Attempt): void {
    if (attempt.ended) return;
    attempt.leaseLost ??= new RunCancelledError(`${ownerOf(attempt.name)}: this node could not renew its lease.`);
    attempt.abortSignal();
  }

  /** Ends an aborted attempt without its handler. Whatever that does later is ignored. */
  abandon(attempt: Attempt): void {
    if (attempt.ended) return;
    const { reporter, clock } = this.#parts;
    const record = attempt.toRecord();
    // The handler may still be at work, so other nodes wait as long as they would for a node that has died.
    if (this.#parts.store.durable && attempt.verdict?.outcome.details?.reason === "stopped")
      attempt.heldBack = this.#parts.settings.lease;
    this.#end(attempt, true, undefined, clock.monotonic());
    reporter.emit("abandoned", record);
    reporter.log(
      "warn",
      `${ownerOf(attempt.name)}: run ${record.id} did not return after its signal was aborted, and is abandoned. Its code may still be running.`,
    );
  }

  #call(attempt: Attempt): unknown {
    const { way } = attempt.code;
    return way.on === "loop" ? inEmptyContext(way.call, attempt.view) : this.#launch(attempt, way.call);
  }

  /** If the node dies now, the store must be able to tell this run from those that were only claimed along with it. */
  async #callWhenSaved(attempt: Attempt): Promise<unknown> {
    attempt.claimed = undefined;
    const [vouched] = await Promise.allSettled([
      this.#parts.ledger.edit(attempt.name, (task) => {
        const run = heldRun(task, attempt.token);
        if (run !== undefined) run.vouched = true;
        return run !== undefined;
      }),
    ]);
    if (vouched.status === "rejected" || !vouched.value) {
      attempt.rejection = new Error("Its start could not be saved.");
      return;
    }
    if (attempt.code.way.on === "loop") this.#announce(attempt);
    this.#host.moved(attempt);
    return this.#call(attempt);
  }

  #await(attempt: Attempt, result: PromiseLike<unknown>): void {
    const { clock } = this.#parts;
    this.attempts.add(attempt);
    this.#saveStart(attempt);
    this.#host.pending(attempt);
    const ended = awaitHandler(result, (threw, value) => {
      const now = clock.monotonic();
      // It overran after an `await`, unless its time ran out while it only waited for another handler to return.
      const overran = now > attempt.timeoutAt && attempt.timeoutAt > this.#lastReturned;
      if (overran && attempt.code.way.on !== "thread") this.timeOut(attempt);
      this.#end(attempt, threw, value, now);
    });
    clock.track?.(ended);
  }

  /** The handler is about to be called. The time that listeners take does not count against it. */
  #announce(attempt: Attempt): void {
    const { reporter, clock, timeline } = this.#parts;
    attempt.started = clock.monotonic();
    attempt.run.startedAt = timeline.toWall(attempt.started);
    if (reporter.hears("started")) {
      reporter.emit("started", attempt.toRecord());
      attempt.started = clock.monotonic();
    }
    attempt.timeoutAt = attempt.started + attempt.plan.timeout;
  }

  #launch(attempt: Attempt, call: (run: Run, hooks: LaunchHooks) => Promise<unknown>): Promise<unknown> {
    const hooks: LaunchHooks = {
      onStart: () => {
        this.#announce(attempt);
        this.#host.moved(attempt);
      },
      onRejected: (error) => {
        attempt.rejection = error;
      },
    };
    return inEmptyContext((run) => call(run, hooks), attempt.view);
  }

  #abort(attempt: Attempt, outcome: Outcome, error: Error): void {
    attempt.verdict = { outcome, error, at: this.#parts.clock.monotonic() };
    this.#host.moved(attempt);
    attempt.abortSignal();
  }

  /** The claim stands for the start, so the start is saved only if there is news, or the task may be claimed again. */
  #saveStart(attempt: Attempt, always = false): void {
    const { claimed, run } = attempt;
    if (claimed === undefined) return;
    settle(claimed, run.startedAt);
    if (!always && claimed.records.length === 0 && claimed.dueAt === Infinity) return;
    attempt.claimed = undefined;
    this.#parts.attend(this.#parts.ledger.save(claimed, run.startedAt));
  }

  #end(attempt: Attempt, threw: boolean, result: unknown, ended: number): void {
    if (attempt.ended) return;
    attempt.ended = true;
    attempt.code.running--;
    this.#host.ended(attempt, ended);

    const rejected = attempt.rejection !== undefined && attempt.verdict === undefined;
    const saved = rejected ? this.#defer(attempt) : this.#record(attempt, threw, result, ended);
    if (saved === undefined) this.#free(attempt);
    else {
      this.attempts.add(attempt);
      saved.then(
        () => this.#free(attempt),
        (error) => {
          this.allSaved = false;
          this.#parts.reporter.error(
            `${ownerOf(attempt.name)}: the end of run ${attempt.view.id} could not be recorded`,
            error,
          );
          this.#free(attempt);
        },
      );
    }
  }

  #free(attempt: Attempt): void {
    this.attempts.delete(attempt);
    this.#parts.results.forget(attempt);
    this.#host.freed();
  }

  #record(attempt: Attempt, threw: boolean, result: unknown, ended: number): MaybePromise<void> {
    const { results, reporter, timeline, ledger } = this.#parts;
    const { verdict, claimed } = attempt;
    results.note(attempt, threw || verdict !== undefined, verdict?.error ?? result);
    const ending = { outcome: outcomeOf(attempt, threw, result), at: timeline.toWall(ended) };
    attempt.ending = ending;
    if (claimed !== undefined) finish(claimed, attempt);
    const saved = this.#parts.persist((tries) =>
      claimed === undefined || tries > 0 ? this.#finishInStore(attempt) : ledger.save(claimed, ending.at),
    );
    if (ending.outcome.status === "failed") reporter.failed(result, attempt.view);
    return saved;
  }

  #finishInStore(attempt: Attempt): MaybePromise<void> {
    return this.#parts.ledger.edit(attempt.name, (task) => finish(task, attempt));
  }

  /** A run that its executor rejected has not failed. It stays due, and is offered again shortly. */
  #defer({ name, token, code, rejection }: Attempt): MaybePromise<void> {
    if (!code.rejected) {
      this.#parts.reporter.log(
        "warn",
        `${ownerOf(name)} waits, because its executor refused it: ${rejection?.message}`,
      );
    }
    code.rejected = true;
    return this.#parts.persist(() =>
      this.#parts.ledger.edit(name, (task, now) => {
        const run = heldRun(task, token);
        if (run !== undefined) handBack(task, run, now);
        task.deferredUntil = now + OFFER_AGAIN_AFTER;
      }),
    );
  }
}

/** Ends the attempt's run in `task`, unless the run has been taken from it. */
function finish(task: TaskState, attempt: Attempt): void {
  const { ending } = attempt;
  const run = heldRun(task, attempt.token);
  if (run === undefined || ending === undefined) return;
  run.startedAt = attempt.run.startedAt;
  conclude(task, run, ending.outcome, ending.at);
  release(task, run, ending.at);
  run.dueAt += attempt.heldBack;
}
