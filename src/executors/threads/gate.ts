import type { Control } from "../job.ts";
import type { ThreadJob } from "./outbox.ts";

/**
 * Runs a job's task decorator, here on the submitting thread, while the pool thread waits for `open`.
 * The thread's outcome goes to the decorator, and the decorator's to the submitter.
 */
export function runDecorated(
  job: ThreadJob,
  control: Control,
  open: (run: boolean) => void,
  report: (error: unknown) => void,
): void {
  const { resolve, reject = report } = job;
  let opened = false;
  const openOnce = (run: boolean) => {
    if (!opened) open(run);
    opened = true;
  };
  const fromThread = new Promise((resolve, reject) => {
    job.resolve = resolve;
    job.reject = reject;
  });
  control.proceed = () => {
    openOnce(true);
    return fromThread;
  };
  new Promise((resolve, reject) => {
    // An interruption reaches the submitter whatever the decorator does with it.
    fromThread.catch((error) => control.interruption && reject(error));
    Promise.resolve(control.decorated?.()).then(resolve, reject);
  })
    .finally(() => openOnce(false))
    .then(resolve, reject);
}
