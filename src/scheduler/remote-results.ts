import { unlessOutage } from "../stores/durable-store.ts";
import { RunCancelledError } from "../tasks/errors.ts";
import { runId, type StoredRecord } from "../tasks/record.ts";
import { ownerOf } from "../tasks/spec.ts";
import type { TaskState } from "../tasks/state.ts";
import { show } from "../validation/options.ts";
import type { Parts } from "./parts.ts";
import { isAwaited, isUndecided, lastOfOneOff, type Result, resultOf } from "./results.ts";

const FIRST_WAIT = 25;
const LONGEST_WAIT = 500;

/** The result of a one-off that is still open. A later task of the same name has no part in it. */
export function oneOffAnywhere(parts: Parts, awaited: TaskState, local: Result): Promise<unknown> {
  const { ledger, results } = parts;
  const { name } = awaited;
  let known = awaited;
  const ended = async (): Promise<StoredRecord | undefined> => {
    const [task] = (await ledger.peek([name])) as [TaskState];
    // It gets its lasting uid when it is first stored.
    if (known.version === 0) known = task;
    const { uid } = known;
    if (task.uid === uid ? isAwaited(task) : task.runs.some((run) => run.uid === uid && isUndecided(run))) return;
    const last = lastOfOneOff((await ledger.history(name)).filter((record) => record.uid === uid));
    if (last === undefined) throw new RunCancelledError(`${ownerOf(name)} was cancelled or changed before it ran.`);
    return last;
  };
  return awaitAnywhere(parts, local, ended, () => results.dropTask(name, local));
}

/** The result of a run that was asked for by hand. */
export function runAnywhere(parts: Parts, name: string, id: string): Promise<unknown> {
  const { ledger, results } = parts;
  const ended = async (): Promise<StoredRecord | undefined> => {
    const [task] = (await ledger.peek([name])) as [TaskState];
    if (task.runs.some((run) => runId(run) === id && run.sequel !== "none")) return;
    const last = (await ledger.history(name)).find((record) => runId(record) === id);
    if (last === undefined) throw new Error(`${ownerOf(name)}: run ${show(id)} is no longer in its history.`);
    return last;
  };
  return awaitAnywhere(parts, results.ofRun(id), ended, () => results.dropRun(id));
}

/**
 * The result of a run that any node may make. If this one does, `local` tells at once, with the handler's own value.
 * Otherwise `ended` is asked until it gives the run's last record.
 */
async function awaitAnywhere(
  { clock }: Parts,
  local: Result,
  ended: () => Promise<StoredRecord | undefined>,
  forget: () => void,
): Promise<unknown> {
  const here = local.get();
  const settled = Promise.allSettled([here]).then(() => "here" as const);
  try {
    for (let wait = FIRST_WAIT; ; wait = Math.min(2 * wait, LONGEST_WAIT)) {
      const record = await Promise.race([settled, ended().catch(unlessOutage)]);
      if (record === "here") return await here;
      if (record !== undefined) {
        if (!local.known) local.set({ threw: false, value: resultOf(record) });
        return await here;
      }
      let cancel = (): void => {};
      await Promise.race([
        settled,
        new Promise<void>((wake) => {
          cancel = clock.setTimer(wait, wake, true);
        }),
      ]);
      cancel();
    }
  } finally {
    forget();
  }
}
