import type { MessagePort } from "node:worker_threads";
import type { Packed } from "./packed-error.ts";
import type { Target } from "./thread-task.ts";

export interface WorkerData {
  readonly name: string;
  readonly port: MessagePort;
  readonly memory: SharedArrayBuffer;
}

/**
 * Tasks with consecutive tickets, in one flat array because that clones fastest: the first ticket, and then for each
 * task the number of its target, its flags, the count of its arguments, and the arguments.
 */
export type Batch = unknown[];

/** The submitter wants to hear of the task's start or its messages, so its result must follow them on the port. */
export const WATCHED = 1;
/** The task has a decorator, and waits for `proceed` after it has reported its start. */
export const GATED = 2;

export type ToThread =
  | Batch
  /** Targets are numbered from 0, in the order in which they are defined. */
  | { type: "define"; target: Target }
  /** Asks for another `ready`. */
  | { type: "ping" }
  | { type: "abort"; ticket: number; reason: Packed }
  | { type: "proceed"; ticket: number; run: boolean };

/** All but `ready` and the bell, `null`, are about the oldest task of which the pool has no result yet. */
export type FromThread =
  | null
  | { type: "ready" | "importing" | "imported" | "started" }
  /** Serialized apart, so that whatever the port itself fails to read is known to be a task's outcome. */
  | { type: "message"; bytes: Uint8Array }
  | { type: "result"; value: unknown }
  | { type: "error"; error: Packed };
