import { isScheduled, type LiveRun, planOf, type TaskState } from "../tasks/state.ts";
import { pass, skipBacklog, startOf } from "./cursor.ts";
import { reconsiderOverdue } from "./inquiry.ts";
import { collectDue, GRACE, skipOverdue } from "./misfire.ts";
import { replaceIfDue } from "./overlap.ts";
import { addRun, dropRun, newRun, removeRun } from "./runs.ts";
import { takesBacklog, takesSlots, waitingRun } from "./settle.ts";

/**
 * Turns a claim into an attempt, if one is due. The outcome depends on the claimed state alone, so whoever reads the
 * task later finds the same, and a node need not write that it has begun: a run costs one claim and one save.
 */
export function begin(task: TaskState): LiveRun | undefined {
  const { claimedBy: node, claimedAt: now } = task;
  if (node === null) return undefined;
  task.claimedBy = null;

  const run = now < task.deferredUntil ? undefined : dueRun(task, now);
  if (run === undefined) return undefined;
  run.attempt++;
  run.node = node;
  run.token = task.token;
  run.startedAt = now;
  if (isScheduled(run)) task.lastStart = now;
  return run;
}

function dueRun(task: TaskState, now: number): LiveRun | undefined {
  if (task.runs.length > 0) {
    replaceIfDue(task, now);
    const waiting = waitingRun(task);
    if (waiting !== undefined && waiting.dueAt <= now) return waiting;
  }
  if (!takesSlots(task)) return undefined;

  const { slot } = task;
  const { slots, overlap } = planOf(task);
  const late = now - startOf(task, slot);
  if (reconsiderOverdue(task, late, now)) return undefined;
  if (late >= 0 && late <= GRACE && (task.backlog.length === 0 || (overlap === "allow" && !takesBacklog(task)))) {
    const following = slots.after(slot);
    if (following > slot + late) {
      pass(task, slot, following);
      return runFor(task, slot, "slot", now);
    }
  }

  collectDue(task, now, now);
  skipOverdue(task, now);
  if (!takesBacklog(task)) return undefined;
  const oldest = task.backlog[0] as number;
  task.backlog = task.backlog.slice(1);
  return runFor(task, oldest, "catchUp", now);
}

function runFor(task: TaskState, slot: number, origin: LiveRun["origin"], now: number): LiveRun {
  const run = newRun(task, slot, origin);
  addRun(task, run);
  if (++task.runCount >= planOf(task).maxRuns) {
    task.slot = Infinity;
    skipBacklog(task, Infinity, "misfire", now);
  }
  return run;
}

/** Undoes `begin` for an attempt whose handler was never called. The run stays due, at no cost in attempts. */
export function handBack(task: TaskState, run: LiveRun, now: number): void {
  run.node = null;
  run.attempt--;
  run.vouched = false;
  if (run.dropped !== null) {
    dropRun(task, run, { reason: run.dropped }, now);
  } else if (run.attempt === 0) {
    run.startedAt = -Infinity;
    if (isScheduled(run) && run.only === null) returnSlot(task, run);
  }
}

/** Puts the run's slot back to wait, where `misfire` applies to it. */
function returnSlot(task: TaskState, run: LiveRun): void {
  removeRun(task, run);
  task.backlog = [run.slot, ...task.backlog];
  if (task.runCount-- >= planOf(task).maxRuns) pass(task, task.lastSlot);
}
