import { after, type MaybePromise } from "../async/maybe.ts";
import { ConfigError } from "../config/error.ts";
import type { Properties } from "../config/properties.ts";
import { type Reconfigured, reconfigure } from "../policy/reconfigure.ts";
import { type Plan, planOfSpec } from "../tasks/plan.ts";
import { completeSpec, overlay, ownerOf, type Spec } from "../tasks/spec.ts";
import type { TaskState } from "../tasks/state.ts";
import type { Code } from "./codes.ts";
import type { Parts } from "./parts.ts";
import type { Form, Template } from "./template.ts";

/** A template, and the form of it that is in force. */
export interface Binding {
  readonly template: Template;
  form: Form;
}

interface Update {
  readonly name: string;
  readonly binding: Binding;
  readonly form: Form;
}

/** Keeps the tasks that depend on configuration in step with it. */
export class ConfiguredTasks {
  readonly #parts: Parts;
  /** Weak, so that a task that is cancelled or pruned is forgotten along with its code. */
  #bindings: WeakMap<Code, Binding> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  bind(code: Code, binding: Binding): void {
    this.#bindings ??= new WeakMap();
    this.#bindings.set(code, binding);
  }

  /** Puts `properties` in force, and gives a message for each task that cannot use them and is left as it was. */
  apply(properties: Properties): MaybePromise<string[]> {
    const { codes, ledger, timeline } = this.#parts;
    if (this.#bindings === undefined) return [];
    const problems: string[] = [];
    const updates: Update[] = [];
    for (const [name, code] of codes.tasks) {
      const binding = this.#bindings.get(code);
      if (binding === undefined) continue;
      try {
        const form = binding.template.resolve(properties);
        if (binding.form === binding.template.unresolved || !isSame(form, binding.form))
          updates.push({ name, binding, form });
      } catch (error) {
        if (!(error instanceof ConfigError)) throw error;
        problems.push(error.message);
      }
    }

    timeline.sync();
    const edited = ledger.editEach(
      updates.map(({ name }) => name),
      (task, now, index) => this.#edit(task, updates[index] as Update, now),
    );
    return after(edited, (outcomes) => {
      outcomes.forEach((outcome, index) => {
        if (outcome instanceof Error) problems.push(outcome.message);
        else if (outcome !== undefined) this.#announce(updates[index] as Update, outcome);
      });
      return problems;
    });
  }

  /** Gives an error if the new options do not fit with the task's reschedule. */
  #edit(task: TaskState, { name, binding, form }: Update, now: number): Reconfigured | Error | undefined {
    const { codes, settings } = this.#parts;
    const current = codes.tasks.get(name);
    if (task.life === "cancelled" || current === undefined || this.#bindings?.get(current) !== binding) return;
    const spec = overlay(form.plan.spec, JSON.parse(task.override ?? "{}") as Spec);
    let plan: Plan;
    try {
      plan = completeSpec(
        `${ownerOf(name)}, whose reschedule does not fit its configuration`,
        spec,
        settings.zone,
        planOfSpec,
      );
    } catch (error) {
      return error as Error;
    }
    // Attempts that are going on hold the old code, and so keep their executor.
    const next = { ...current, way: form.way, running: 0 };
    codes.tasks.set(name, next);
    this.bind(next, binding);
    task.code = next;
    return reconfigure(task, form.plan, plan, now);
  }

  #announce({ name, binding, form }: Update, { changed, hidden }: Reconfigured): void {
    const { reporter } = this.#parts;
    const old = binding.form;
    binding.form = form;
    if (old === binding.template.unresolved) return;
    if (changed || old.executor !== form.executor) reporter.emit("taskChanged", { task: name, change: "rescheduled" });
    if (hidden.length === 0) return;
    reporter.log(
      "warn",
      `${ownerOf(name)}: a reschedule hides the change to ${hidden.join(" and ")} in its configuration; reset() drops the reschedule.`,
    );
  }
}

function isSame(a: Form, b: Form): boolean {
  return a.plan.text === b.plan.text && a.executor === b.executor;
}
