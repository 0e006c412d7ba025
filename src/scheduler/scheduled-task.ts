import type { MaybePromise } from "../async/maybe.ts";
import { type CancelResult, cancel, pause, refresh, rerun, resume, runNow } from "../policy/commands.ts";
import { changePlan, reset } from "../policy/define.ts";
import { encodeData } from "../tasks/data.ts";
import { TaskNotFoundError } from "../tasks/errors.ts";
import { planOfSpec } from "../tasks/plan.ts";
import { runId } from "../tasks/record.ts";
import type { RunRecord } from "../tasks/run.ts";
import { completeSpec, overlay, ownerOf, readTask, type Spec } from "../tasks/spec.ts";
import { type LiveRun, planOf, type TaskState } from "../tasks/state.ts";
import type { TaskStatus } from "../tasks/status.ts";
import { OptionError, readOptions, show } from "../validation/options.ts";
import * as is from "../validation/rules.ts";
import { runsOf, statusesOf } from "./describe.ts";
import type { Engine } from "./engine.ts";
import type { TaskChange } from "./events.ts";
import { optionsOf, type Schedule } from "./forms.ts";
import type { Change } from "./ledger.ts";
import { isAwaited, type Result, resultOf } from "./results.ts";

/** A run that was asked for by hand. */
export interface RunHandle<Value = unknown> {
  readonly id: string;
  /** What the handler returns. Rejects if the run fails for good, or is skipped or cancelled. */
  result(): Promise<Value>;
}

/** A handle for the task of one name. A change holds on this node from the call on, whether it is awaited or not. */
export class ScheduledTask<Value = unknown> {
  readonly name: string;
  readonly #engine: Engine;
  #result: Result | undefined;

  /** @internal */
  constructor(engine: Engine, name: string, result?: Result) {
    this.name = name;
    this.#engine = engine;
    this.#result = result;
  }

  /** The next slot. `null` if there is none, if the task is paused, or if it depends on when a run ends. */
  async nextExecution(): Promise<Date | null> {
    return (await this.status()).nextExecution;
  }

  async status(): Promise<TaskStatus> {
    const [status] = await statusesOf(this.#engine, [await this.#read()]);
    return status as TaskStatus;
  }

  /** The task's history, newest first. `limit` is 100 by default. */
  async runs(options: { limit?: number } = {}): Promise<RunRecord[]> {
    const { limit = 100 } = readOptions<{ limit: number }>(ownerOf(this.name), { limit: is.integer(1) }, options);
    return runsOf(this.#engine, this.name, limit);
  }

  /** Starts no scheduled run or retry until `resume()`. An attempt that is going on is left to end. */
  async pause(): Promise<void> {
    if (await this.#edit(pause)) this.#changed("paused");
  }

  /** Goes on from the next slot. The slots of the pause are recorded as skipped. */
  async resume(): Promise<void> {
    if (await this.#edit(resume)) this.#changed("resumed");
  }

  /** Changes the schedule or other options, and leaves the rest as they are. A changed schedule starts from now. */
  async reschedule(schedule: Schedule): Promise<void> {
    const owner = ownerOf(this.name);
    const { name = this.name, spec: change, trigger, executor } = readTask(owner, optionsOf(schedule));
    if (name !== this.name) throw new OptionError(`${owner}: a task cannot be given another name.`);
    if (executor !== undefined)
      throw new OptionError(`${owner}: its executor goes with its code, and cannot be changed.`);
    const { codes, settings } = this.#engine;
    if (trigger !== undefined && !codes.tasks.has(name)) {
      throw new OptionError(`${owner}: only a task that is defined in this node's code can have a custom trigger.`);
    }
    await this.#edit((task, now) => {
      const override = overlay(JSON.parse(task.override ?? "{}") as Spec, change);
      const plan = completeSpec(owner, overlay(JSON.parse(task.defined) as Spec, override), settings.zone, planOfSpec);
      const code = codes.tasks.get(name);
      if (code !== undefined && trigger !== undefined) code.otherTrigger = trigger;
      task.override = JSON.stringify(override);
      const delay = change.initialDelay;
      changePlan(task, plan, { always: trigger !== undefined || delay !== undefined, delay }, now);
    });
    this.#changed("rescheduled");
  }

  /** Drops what `reschedule` changed. */
  async reset(): Promise<void> {
    const code = this.#engine.codes.tasks.get(this.name);
    if (code !== undefined) code.otherTrigger = undefined;
    if (await this.#edit(reset)) this.#changed("rescheduled");
  }

  /** Asks the task's custom trigger again, even one that has ended its schedule, and waits for the answer. */
  async refresh(): Promise<void> {
    await this.#edit(refresh);
    await this.#engine.asker.answered(await this.#read());
  }

  /** Runs the task once, outside its schedule and even while it is paused. `overlap` applies. */
  async runNow(data?: unknown): Promise<RunHandle<Value>> {
    const json = encodeData(ownerOf(this.name), data);
    return this.#request((task, now) => runNow(task, json, now));
  }

  /** Adds an attempt to a run that has ended, with its id, slot and data. */
  async rerun(id: string): Promise<RunHandle<Value>> {
    await this.#engine.ledger.flushed();
    const last = (await this.#engine.store.history(this.name, Infinity)).find((record) => runId(record) === id);
    this.#result = undefined;
    return this.#request((task, now) => {
      const run = `${ownerOf(this.name)}: run ${show(id)}`;
      if (task.runs.some((live) => runId(live) === id)) throw new Error(`${run} has not ended.`);
      if (last === undefined) throw new Error(`${run} is not in its history.`);
      return rerun(task, last, now);
    });
  }

  /**
   * Deletes the task, and says what it found. `"running"` is a run that goes on to its end, with no retry, unless
   * `interrupt` aborts its signal.
   */
  async cancel(options: { interrupt?: boolean } = {}): Promise<CancelResult> {
    const { name } = this;
    const { interrupt = false } = readOptions<{ interrupt: boolean }>(
      ownerOf(name),
      { interrupt: is.boolean },
      options,
    );
    const { codes, ledger } = this.#engine;
    codes.tasks.delete(name);
    const result = await ledger.edit(name, (task, now) => cancel(task, interrupt, now));
    if (result !== "notFound") this.#changed("cancelled");
    return result;
  }

  /** What a one-off's handler returns. Rejects if its run fails for good, or is skipped or cancelled. */
  async result(): Promise<Value> {
    const { results, store } = this.#engine;
    const task = await this.#read();
    if (isAwaited(task)) this.#result = results.ofTask(this.name);
    if (this.#result !== undefined) return this.#result.get() as Promise<Value>;
    if (task.life !== "cancelled" && !planOf(task).oneOff) {
      throw new TypeError(`${ownerOf(this.name)} is not a one-off, so it has no one result; runNow() gives a run's.`);
    }
    const records = await store.history(this.name, Infinity);
    const scheduled = records.find((record) => !record.manual) ?? records[0];
    const last = records.find((record) => record.uid === scheduled?.uid && record.seq === scheduled.seq);
    if (last === undefined) throw new TaskNotFoundError(this.name);
    return resultOf(last) as Promise<Value>;
  }

  async #read(): Promise<TaskState> {
    return (await this.#engine.ledger.peek([this.name]))[0] as TaskState;
  }

  #edit<T>(change: Change<T>): MaybePromise<T> {
    this.#engine.timeline.sync();
    return this.#engine.ledger.edit(this.name, (task, now) => {
      if (task.life === "cancelled") throw new TaskNotFoundError(this.name);
      return change(task, now);
    });
  }

  async #request(ask: Change<LiveRun>): Promise<RunHandle<Value>> {
    const { results } = this.#engine;
    let id = "";
    const result = await this.#edit((task, now) => {
      // The run has another id if the change has to be made again.
      results.dropRun(id);
      id = runId(ask(task, now));
      return results.ofRun(id);
    });
    return { id, result: () => result.get() as Promise<Value> };
  }

  #changed(change: TaskChange): void {
    this.#engine.reporter.emit("taskChanged", { task: this.name, change });
  }
}
