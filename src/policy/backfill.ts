import { ownerOf } from "../tasks/spec.ts";
import { type LiveRun, planOf, type TaskState } from "../tasks/state.ts";
import { OptionError } from "../validation/options.ts";
import { rerun } from "./commands.ts";
import type { Past } from "./past.ts";
import { addRun, newRun } from "./runs.ts";

const MOST_SLOTS = 1000;

/** Asks for a run of each past slot in the range that has not succeeded. One that has a run gets a further attempt. */
export function backfill(task: TaskState, { open, history }: Past, from: number, to: number, now: number): LiveRun[] {
  const succeeded = history.filter((record) => record.status === "succeeded").map((record) => record.slot);
  const live = [open, task].flatMap(({ backlog, runs }) => [...backlog, ...runs.map((run) => run.slot)]);
  const taken = new Set([...succeeded, ...live]);
  // The slots from the cursor on are still the schedule's own.
  return slotsBetween(task, from, Math.min(to, now, open.slot - 1, task.slot - 1))
    .filter((slot) => !taken.has(slot))
    .map((slot) => {
      const last = history.find((record) => record.slot === slot && record.attempt > 0);
      if (last !== undefined) return rerun(task, last, now);
      const run = newRun(task, slot, "manual");
      addRun(task, run);
      return run;
    });
}

function slotsBetween(task: TaskState, from: number, to: number): number[] {
  const { kind, slots, spec, endAt } = planOf(task);
  const known = task.slot === Infinity ? task.lastSlot : task.slot;
  if (kind !== "cron" && (kind !== "fixedRate" || known === -Infinity)) {
    throw new OptionError(
      `${ownerOf(task.name)}: only a cron task, or a started fixedRate one, has past slots to backfill.`,
    );
  }
  const start = Math.max(from, spec.startAt ?? -Infinity);
  const period = spec.fixedRate;
  const found: number[] = [];
  let slot = period === undefined ? slots.after(start - 1) : known + Math.ceil((start - known) / period) * period;
  for (; slot <= Math.min(to, endAt); slot = slots.after(slot)) {
    if (found.push(slot) > MOST_SLOTS) {
      throw new OptionError(
        `${ownerOf(task.name)}: a backfill may cover at most ${MOST_SLOTS} slots; give a shorter range.`,
      );
    }
  }
  return found;
}
