import type { MaybePromise } from "../async/maybe.ts";
import type { StoredRecord } from "../tasks/record.ts";
import type { TaskState } from "../tasks/state.ts";

export interface ClaimRequest {
  readonly node: string;
  /** The node's idea of the time. A durable store goes by its own. */
  readonly now: number;
  /** The most tasks to claim. With 0, the reply only tells when work is due. */
  readonly limit: number;
  /** The handlers that the node can take work for, each with the most tasks to claim for it. */
  readonly handlers: ReadonlyMap<string, number>;
}

export interface Claim {
  readonly tasks: readonly TaskState[];
  /** The store's time, at which the tasks were claimed. */
  readonly now: number;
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
  /** A finished task has been deleted along with its history. A durable store need not tell. */
  pruned(task: string): void;
  /** Set under a simulated clock, which a durable store then reads in place of its own. */
  readonly simulatedNow?: (() => number) | undefined;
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
   * and a `token` above every one before, and a new `version`. It cannot be claimed again until it has been saved.
   *
   * A durable store gives nothing to a node whose lease is not live, and gives a task with no `handler` only to a node
   * whose id is in its `eligible`.
   */
  claim(request: ClaimRequest): MaybePromise<Claim>;

  /**
   * Saves each task whose `version` is still the stored one (0: that is not in the store), and appends its `records` to
   * the history. A `gone` task is deleted. Returns the tasks that it refused. No name gets the same version twice.
   */
  save(tasks: readonly TaskState[]): MaybePromise<readonly TaskState[]>;

  /**
   * The tasks with these names, in the same order. With `hold`, a durable store lets nobody claim them for that many
   * milliseconds, so that a distant node can change a task that a near one is running back to back.
   */
  load(names: readonly string[], hold?: number): MaybePromise<readonly (TaskState | undefined)[]>;

  /** In order of name. */
  list(query: TaskQuery): MaybePromise<readonly TaskState[]>;

  /** A task's records, newest first. They outlive the task. */
  history(task: string, limit: number): MaybePromise<readonly StoredRecord[]>;
}
