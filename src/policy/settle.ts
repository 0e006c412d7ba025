import {
  isFinished,
  isPaused,
  isRunning,
  isScheduled,
  type LiveRun,
  type Offer,
  planOf,
  type TaskState,
} from "../tasks/state.ts";
import { askAt, moveTo, startOf } from "./cursor.ts";
import { replaceAt } from "./overlap.ts";

/** Works out what follows from a change to a task. It is the last step before every save. */
export function settle(task: TaskState, now: number): void {
  if (task.open) continueSchedule(task, now);
  task.rank = planOf(task).rank;
  task.dueAt = Math.min(Math.max(nextStart(task), task.deferredUntil), nextQuestion(task));
  if (task.offers !== null) {
    task.eligible = eligibleNodes(task, task.offers).join(" ") || null;
    if (task.eligible === null) task.dueAt = Infinity;
  }
  if (task.life === "cancelled") task.standing = task.runs.length === 0 ? "gone" : "live";
  else task.standing = !task.keep && isFinished(task) ? "spent" : "live";
}

/** The live run that is next in line for an attempt, if overlap lets one start. A pause holds back scheduled ones. */
export function waitingRun(task: TaskState): LiveRun | undefined {
  const inOrder = planOf(task).overlap !== "allow";
  let first: LiveRun | undefined;
  for (const run of task.runs) {
    if (isRunning(run)) {
      if (inOrder) return undefined;
    } else if (!(isPaused(task) && isScheduled(run))) {
      if (first === undefined || (!inOrder && run.dueAt < first.dueAt)) first = run;
    }
  }
  return first;
}

/** Whether a new run may start for a slot. */
export function takesSlots(task: TaskState): boolean {
  return !isPaused(task) && (task.runs.length === 0 || planOf(task).overlap === "allow");
}

/** Whether the backlog may start a run. Its runs go one after another, even where overlap is allowed. */
export function takesBacklog(task: TaskState): boolean {
  return task.backlog.length > 0 && !task.runs.some((run) => run.origin === "catchUp");
}

/** Any node with code for a task can run it, whichever options it offers; but a trigger is part of the code. */
function eligibleNodes(task: TaskState, offers: readonly Offer[]): readonly string[] {
  const only = waitingRun(task)?.only;
  if (only) return [only];
  return planOf(task).kind === "trigger" ? (offers[0]?.nodes ?? []) : offers.flatMap((offer) => offer.nodes);
}

function nextStart(task: TaskState): number {
  let start = Infinity;
  if (takesSlots(task)) start = takesBacklog(task) ? (task.backlog[0] as number) : startOf(task, task.slot);
  if (task.runs.length === 0) return start;
  const waiting = waitingRun(task);
  // A node that is running the task watches for the time to replace it; it may have no room for a claim.
  return waiting === undefined ? start : Math.min(start, waiting.dueAt, replaceAt(task));
}

function nextQuestion(task: TaskState): number {
  return task.inquiry === null || isPaused(task) ? Infinity : task.inquiry.askAt;
}

/** A fixed delay counts from the end of a run, and a trigger is asked then, unless runs may overlap. */
function continueSchedule(task: TaskState, now: number): void {
  const { kind, overlap, spec, maxRuns } = planOf(task);
  const waitsForEnd = kind === "fixedDelay" || overlap === "skip" || overlap === "queue";
  if (task.backlog.length > 0 || (waitsForEnd && task.runs.some(isScheduled))) return;
  task.open = false;
  if (spec.fixedDelay !== undefined) moveTo(task, now + spec.fixedDelay);
  else if (task.runCount < maxRuns) {
    // A trigger that counts from the last completion needs one to count from.
    if (!waitsForEnd) task.lastEnd = now;
    askAt(task, now);
  }
}
