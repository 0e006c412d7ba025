import { setImmediate as nextTurn } from "node:timers/promises";
import { liveBytes } from "../harness/measure.js";
import { load } from "./contenders.js";

const SECONDS_IN_28_DAYS = 28 * 86_400;
// It shares no factor with the number above, so no two tasks get the same time.
const STRIDE = 1_000_003;

/** A monthly expression of its own for each task, in scattered order. */
function nthExpression(n) {
  const time = new Date(((n * STRIDE) % SECONDS_IN_28_DAYS) * 1000);
  return `${time.getUTCSeconds()} ${time.getUTCMinutes()} ${time.getUTCHours()} ${time.getUTCDate()} * *`;
}

export async function measure(contender, { tasks }) {
  const { add, cancel } = await load(contender);
  const handler = () => {};
  // Through JSON, so that the strings are flat, as those read from a file or a database are.
  const expressions = JSON.parse(JSON.stringify(Array.from({ length: tasks }, (_, n) => nthExpression(n))));

  const bytesAtStart = liveBytes();
  const added = await timed(() => expressions.map((cron) => add(cron, handler)));
  const bytes = (liveBytes() - bytesAtStart) / expressions.length;
  const cancelled = await timed(() => {
    let last;
    for (const handle of added.result) last = cancel(handle);
    return last;
  });
  return { add: added.elapsed, cancel: cancelled.elapsed, bytes };
}

/** The time includes whatever the work has put off until the next turn of the event loop. */
async function timed(work) {
  const start = performance.now();
  const result = await work();
  await nextTurn();
  return { result, elapsed: performance.now() - start };
}
