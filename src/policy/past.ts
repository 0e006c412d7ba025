import type { StoredRecord } from "../tasks/record.ts";
import type { LiveRun, TaskState } from "../tasks/state.ts";

// History is read apart from the task, so runs can end between the readings. The task is read first: a run that ends
// meanwhile is then either open in it, or in the history.

/** What of a task may still be added to its history. It is a copy, since a store may hand out the task that it keeps. */
export interface Open {
  readonly recalls: number;
  /** The cursor. */
  readonly slot: number;
  readonly backlog: readonly number[];
  readonly runs: readonly LiveRun[];
}

export interface Past {
  readonly open: Open;
  /** Newest first. */
  readonly history: readonly StoredRecord[];
}

export function openOf({ recalls, slot, backlog, runs }: TaskState): Open {
  return { recalls, slot, backlog, runs };
}
