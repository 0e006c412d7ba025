import type { MaybePromise } from "../async/maybe.ts";
import { type Definition, define, startSchedule } from "../policy/define.ts";
import { DuplicateTaskError } from "../tasks/errors.ts";
import type { TaskOptions } from "../tasks/options.ts";
import { type Plan, planOfSpec } from "../tasks/plan.ts";
import { completeSpec, ownerOf, readTask } from "../tasks/spec.ts";
import { isFinished, planOf, type TaskState } from "../tasks/state.ts";
import { newUid } from "../tasks/uid.ts";
import { type Code, codeFor } from "./codes.ts";
import type { Engine } from "./engine.ts";
import { type Work, wayOf } from "./launch.ts";
import { ScheduledTask } from "./scheduled-task.ts";

/** A task from the user's code, checked and ready to be added. */
export interface CodeTask {
  readonly name: string;
  readonly code: Code;
  readonly plan: Plan;
  readonly named: boolean;
}

const NAME_CURE = "give one of them another name";

/** The tasks that this node's code defines. */
export class Definitions {
  readonly #engine: Engine;
  #unnamed = 0;
  #started = false;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  read(handler: Work["handler"], options: TaskOptions, onThread?: Work["onThread"]): CodeTask {
    const given: unknown = options?.name;
    const name = given === undefined ? this.#nameFor(handler) : (given as string);
    const owner = ownerOf(name);
    const { spec, trigger, executor } = readTask(owner, options);
    const plan = planOfSpec(completeSpec(owner, spec, this.#engine.settings.zone));
    if (this.#engine.codes.tasks.get(name)?.finished === false) throw new DuplicateTaskError(name, NAME_CURE);
    const way = wayOf(owner, { handler, executor, onThread }, this.#engine.executors);
    return { name, code: codeFor(way, trigger), plan, named: given !== undefined };
  }

  add<Value>({ name, code, plan, named }: CodeTask): ScheduledTask<Value> {
    const { ledger, codes, store, timeline, reporter, results } = this.#engine;
    // Without a next deploy to guard against, a finished task is kept only if it can come back to life.
    const keep = store.durable || plan.kind === "trigger" || (named && plan.kind !== "at");
    const definition: Definition = { uid: newUid(), plan, handler: null, data: undefined, keep };
    const started = this.#started;
    timeline.sync();
    const added = ledger.edit(name, (task, now) => {
      if (task.life !== "cancelled" && task.handler !== null) throw new DuplicateTaskError(name, NAME_CURE);
      define(task, definition);
      task.code = code;
      if (started) this.#startSchedule(task, now);
    });
    codes.tasks.set(name, code);
    reporter.watch(added, `${ownerOf(name)} could not be added`);
    reporter.emit("taskChanged", { task: name, change: "added" });
    return new ScheduledTask(this.#engine, name, plan.oneOff ? results.ofTask(name) : undefined);
  }

  /** Starts the schedules that have been waiting for `start()`. */
  start(): MaybePromise<unknown> {
    const { ledger, codes, timeline } = this.#engine;
    this.#started = true;
    timeline.sync();
    return ledger.editEach([...codes.tasks.keys()], (task, now) => {
      const again = planOf(task).kind === "afterStart" && task.life === "begun" && task.runs.length === 0 && task.keep;
      if (task.life === "new" || again) this.#startSchedule(task, now);
    });
  }

  stop(): void {
    this.#started = false;
  }

  #startSchedule(task: TaskState, now: number): void {
    startSchedule(task, now);
    if (!isFinished(task)) return;
    const warning = `${ownerOf(task.name)} will not run: its schedule has no slot from now on.`;
    queueMicrotask(() => this.#engine.reporter.log("warn", warning));
  }

  #nameFor(handler: Work["handler"]): string {
    const stem = typeof handler === "function" && /^[\w$]{1,100}$/.test(handler.name) ? handler.name : "task";
    let name: string;
    do name = `${stem}-${++this.#unnamed}`;
    while (this.#engine.codes.tasks.has(name));
    return name;
  }
}
