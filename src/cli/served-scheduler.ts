import { setTimeout } from "node:timers/promises";
import { type Deferred, deferred } from "../async/deferred.ts";
import { type SchedulerOptions, TaskScheduler, type TaskStatus } from "../index.ts";
import { unlessOutage } from "../stores/durable-store.ts";

/** How many statuses are asked of the store at once. */
const BATCH = 100;
const RETRY_DELAY = 1000;

/** A scheduler that notes what the user's files give it while it starts, since its store may hold much else. */
export class ServedScheduler extends TaskScheduler {
  /** Dropped once the tasks have been listed, or it would grow with every `create`. */
  #names: Set<string> | undefined = new Set();
  #hasHandlers = false;
  #outage: Deferred<void> | undefined;

  constructor(options: SchedulerOptions) {
    super(options);
    this.on("taskChanged", ({ task, change }) => change === "added" && this.#names?.add(task));
    this.on("storeDown", () => {
      this.#outage = deferred();
    });
    this.on("storeUp", () => {
      this.#outage?.resolve();
      this.#outage = undefined;
    });
  }

  override handler<Data>(...args: Parameters<typeof TaskScheduler.prototype.handler<Data>>): void {
    super.handler(...args);
    this.#hasHandlers = true;
  }

  override async create(...args: Parameters<TaskScheduler["create"]>): ReturnType<TaskScheduler["create"]> {
    const result = await super.create(...args);
    for (const name of result.kept) this.#names?.add(name);
    return result;
  }

  get hasWork(): boolean {
    return this.#hasHandlers || this.#names?.size !== 0;
  }

  /** This process's tasks, in order of name. If the store is down, it calls `waiting` once, and waits. */
  async ownTasks(waiting: (names: readonly string[]) => void): Promise<TaskStatus[]> {
    const names = [...(this.#names ?? [])].sort();
    this.#names = undefined;
    for (let told = false; ; told = true) {
      const tasks = this.#outage === undefined ? await this.#statuses(names).catch(unlessOutage) : undefined;
      if (tasks !== undefined) return tasks;
      if (!told) waiting(names);
      await (this.#outage?.promise ?? setTimeout(RETRY_DELAY, undefined, { ref: false }));
    }
  }

  async #statuses(names: readonly string[]): Promise<TaskStatus[]> {
    const tasks: TaskStatus[] = [];
    for (let from = 0; from < names.length; from += BATCH) {
      tasks.push(...(await Promise.all(names.slice(from, from + BATCH).map((name) => this.task(name).status()))));
    }
    return tasks.filter(({ state }) => state !== "notFound");
  }
}
