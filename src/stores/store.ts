import type { MaybePromise } from "../async/maybe.ts";
import type { StoredRecord } from "../tasks/record.ts";
import type { TaskState } from "../tasks/state.ts";

export interface ClaimRequest {
  readonly node: string;
  readonly now: number;
  /** The most tasks to claim. With 0, the reply only tells when work is due. */
  readonly limit: number;
  /** The handlers that the node can take work for, each with the most tasks to claim for it. */
  readonly handlers: ReadonlyMap<string, number>;
}

export interface Claim {
  readonly tasks: readonly TaskState[];
  /** The earliest `dueAt` among the tasks that were left, and that this request could have claimed. */
  readonly nextDueAt: number;
}

export interface TaskQuery {
  readonly prefix?: string;
  readonly handler?: string;
  /** Only names that sort after this one. */
  readonly after?: string;
  readonly limit: number;
}

export interface StoreListener {
  /** A finished task has been deleted along with its history. */
  pruned(task: string): void;
}

/**
 * Where tasks and their history are kept. A store decides nothing: it hands out tasks that are due, and saves those
 * that nobody else has changed. Each operation takes a batch, and is atomic for each task in it.
 *
 * A store may hand out copies, or the very objects that it keeps; and it may answer at once, or with a promise.
 */
export interface Store {
  /** Whether it outlives the process. */
  readonly durable: boolean;

  /** Called once, by the scheduler that is given the store. */
  attach(listener: StoreListener): void;

  /**
   * Claims tasks whose `dueAt` has come: highest `rank` first, then earliest. On each it sets `claimedBy`, `claimedAt`
   * and a `token` above every one before, and raises `version`. It cannot be claimed again until it has been saved.
   */
  claim(request: ClaimRequest): MaybePromise<Claim>;

  /**
   * Saves each task whose `version` is still the stored one, raises that, and appends its `records` to the history.
   * Returns the tasks that it refused.
   */
  save(tasks: readonly TaskState[]): MaybePromise<readonly TaskState[]>;

  /** The tasks with these names, in the same order. */
  load(names: readonly string[]): MaybePromise<readonly (TaskState | undefined)[]>;

  /** In order of name. */
  list(query: TaskQuery): MaybePromise<readonly TaskState[]>;

  /** A task's records, newest first. They outlive the task. */
  history(task: string, limit: number): MaybePromise<readonly StoredRecord[]>;
}
