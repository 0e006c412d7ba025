import type { AsyncResource } from "node:async_hooks";
import type { SubmitSettings } from "./options.ts";

type Settle = (outcome: unknown) => void;

/** What only a task with options, a decorator or an interruption needs, kept apart so that the rest stay small. */
export class Control {
  readonly options: SubmitSettings;
  /** Undoes the timers and listeners that were set for the task. */
  readonly cleanups: (() => void)[] = [];
  /** What the task decorator returned, and what the `run` that it was given does. */
  decorated: (() => unknown) | undefined;
  proceed: (() => unknown) | undefined;
  interruption: { readonly reason: unknown } | undefined;
  /** Behind the signal of a task that runs on this thread. */
  controller: AbortController | undefined;

  constructor(options: SubmitSettings = {}) {
    this.options = options;
  }
}

/** One submission, from when it is offered until it has ended. */
export class Job<Task> {
  readonly task: Task;
  readonly args: unknown[];
  /** Rises in the order of submission. */
  readonly id: number;
  /** Both are unset for `execute`, which has no promise. */
  resolve: Settle | undefined;
  reject: Settle | undefined;
  control: Control | undefined;
  /** The submitter's async context. */
  scope: AsyncResource | undefined;
  /** Its number on the thread that it was last sent to. */
  ticket = 0;

  list: JobList<Task> | undefined;
  previous: Job<Task> | undefined;
  next: Job<Task> | undefined;

  constructor(task: Task, args: unknown[], id: number) {
    this.task = task;
    this.args = args;
    this.id = id;
  }
}

/** Jobs in order, linked through themselves so that any can leave at once. A job is in one list at a time. */
export class JobList<Task> {
  first: Job<Task> | undefined;
  last: Job<Task> | undefined;
  size = 0;

  push(job: Job<Task>): void {
    job.list?.remove(job);
    this.#link(job, this.last, undefined);
  }

  /** Puts a job back among the others by its age, looking from the front. */
  restore(job: Job<Task>): void {
    job.list?.remove(job);
    let next = this.first;
    while (next && next.id < job.id) next = next.next;
    this.#link(job, next ? next.previous : this.last, next);
  }

  remove(job: Job<Task>): void {
    if (job.previous) job.previous.next = job.next;
    else this.first = job.next;
    if (job.next) job.next.previous = job.previous;
    else this.last = job.previous;
    job.list = job.previous = job.next = undefined;
    this.size--;
  }

  toArray(): Job<Task>[] {
    const jobs = [];
    for (let job = this.first; job; job = job.next) jobs.push(job);
    return jobs;
  }

  #link(job: Job<Task>, previous: Job<Task> | undefined, next: Job<Task> | undefined): void {
    job.list = this;
    job.previous = previous;
    job.next = next;
    if (previous) previous.next = job;
    else this.first = job;
    if (next) next.previous = job;
    else this.last = job;
    this.size++;
  }
}
