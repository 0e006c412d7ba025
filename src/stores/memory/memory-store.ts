import type { StoredRecord } from "../../tasks/record.ts";
import { NONE, type TaskState } from "../../tasks/state.ts";
import { Queued, TimeQueue } from "../../time/time-queue.ts";
import type { Claim, ClaimRequest, Store, StoreListener, TaskQuery } from "../store.ts";
import { copyRecord, HISTORY_SIZE, History } from "./history.ts";
import { type Lane, Lanes } from "./lanes.ts";

/** A task's place in the store. It waits in its lane, or among the spent, or nowhere. */
class Entry extends Queued {
  task: TaskState;
  lane: Lane<Entry>;
  spent = false;
  lastRun: StoredRecord | undefined = undefined;

  constructor(task: TaskState, lane: Lane<Entry>) {
    super();
    this.task = task;
    this.lane = lane;
  }
}

/** Keeps tasks in the process. It answers at once, and hands out the objects that it keeps. */
export class MemoryStore implements Store {
  readonly durable = false;
  readonly #entries = new Map<string, Entry>();
  readonly #lanes = new Lanes<Entry>();
  readonly #history = new History();
  /** Finished tasks, by how many records there had been when they finished. */
  readonly #spent = new TimeQueue<Entry>();
  #spentCount = 0;
  #sortedNames: string[] | undefined;
  #lastToken = 0;
  #listener: StoreListener | undefined;

  attach(listener: StoreListener): void {
    if (this.#listener !== undefined) throw new Error("A memory store serves one scheduler; make one for each.");
    this.#listener = listener;
  }

  claim(request: ClaimRequest): Claim {
    const tasks: TaskState[] = [];
    // Tokens follow the clock, so that those of the next process are above them too.
    let token = Math.max(this.#lastToken, request.now * 1000);
    const nextDueAt = this.#lanes.takeDue(request, ({ task }) => {
      task.claimedBy = request.node;
      task.claimedAt = request.now;
      task.token = ++token;
      task.version++;
      tasks.push(task);
    });
    this.#lastToken = token;
    return { tasks, now: request.now, nextDueAt };
  }

  save(tasks: readonly TaskState[]): readonly TaskState[] {
    let refused: readonly TaskState[] = NONE;
    for (const task of tasks) {
      const entry = (task.entry as Entry | undefined) ?? this.#entries.get(task.name);
      if (task.version === (entry?.task.version ?? 0)) this.#put(task, entry ?? this.#insert(task));
      else refused = [...refused, task];
    }
    if (this.#spentCount > 0) this.#prune();
    return refused;
  }

  load(names: readonly string[]): (TaskState | undefined)[] {
    return names.map((name) => this.#entries.get(name)?.task);
  }

  list({ prefix = "", handler, after = "", limit }: TaskQuery): TaskState[] {
    this.#sortedNames ??= [...this.#entries.keys()].sort();
    const names = this.#sortedNames;
    const found: TaskState[] = [];
    for (let index = firstIndex(names, (name) => name > after && name >= prefix); found.length < limit; index++) {
      const name = names[index];
      if (!name?.startsWith(prefix)) break;
      const { task } = this.#entries.get(name) as Entry;
      if (handler === undefined || task.handler === handler) found.push(task);
    }
    return found;
  }

  history(task: string, limit: number): StoredRecord[] {
    const records = this.#history.of(task, limit);
    const lastRun = this.#entries.get(task)?.lastRun;
    if (lastRun !== undefined && records.length < limit && !records.some(isAttempt)) records.push({ ...lastRun });
    return records;
  }

  #insert(task: TaskState): Entry {
    const entry = new Entry(task, this.#lanes.laneFor(task.handler, task.rank));
    this.#entries.set(task.name, entry);
    this.#sortedNames = undefined;
    return entry;
  }

  #put(task: TaskState, entry: Entry): void {
    for (const record of task.records) {
      this.#history.append(record);
      if (isAttempt(record)) entry.lastRun = copyRecord(record, entry.lastRun);
    }
    task.version++;
    task.entry = entry;
    entry.task = task;

    if (entry.spent) {
      this.#spent.remove(entry);
      this.#spentCount--;
    } else entry.lane.remove(entry);
    entry.spent = task.standing === "spent";

    if (task.standing === "gone") this.#delete(entry);
    else if (entry.spent) {
      this.#spent.add(entry, this.#history.appended);
      this.#spentCount++;
    } else if (task.dueAt !== Infinity) {
      const { handler, rank } = task;
      if (entry.lane.handler !== handler || entry.lane.rank !== rank) entry.lane = this.#lanes.laneFor(handler, rank);
      entry.lane.add(entry, task.dueAt);
    }
  }

  #delete({ task }: Entry): void {
    this.#entries.delete(task.name);
    this.#sortedNames = undefined;
    task.entry = undefined;
  }

  /** A spent task goes when its records have left the history. The count bounds those that never had any. */
  #prune(): void {
    for (;;) {
      const until = this.#spentCount > HISTORY_SIZE ? Infinity : this.#history.appended - HISTORY_SIZE;
      const entry = this.#spent.takeDue(until);
      if (entry === undefined) return;
      this.#spentCount--;
      this.#delete(entry);
      this.#listener?.pruned(entry.task.name);
    }
  }
}

function isAttempt(record: StoredRecord): boolean {
  return record.startedAt !== -Infinity;
}

/** The first index at which `holds` is true, where it is true for the rest of the list from there. */
function firstIndex<T>(items: readonly T[], holds: (item: T) => boolean): number {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (holds(items[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}
