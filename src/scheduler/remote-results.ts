import { StoreError } from "../stores/durable-store.ts";
import type { StoredRecord } from "../tasks/record.ts";
import type { Parts } from "./parts.ts";
import { type Result, resultOf } from "./results.ts";

const FIRST_WAIT = 25;
const LONGEST_WAIT = 500;

/**
 * The result of a run that any node may make. If this one does, `local` tells at once, with the handler's own value.
 * Otherwise `ended` is asked until it gives the run's last record.
 */
export async function awaitAnywhere(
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
    if (local.known) forget();
  }
}

function unlessOutage(error: unknown): undefined {
  if (!(error instanceof StoreError && error.transient)) throw error;
}
