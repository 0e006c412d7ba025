import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { cpuTime, liveBytes, percentile } from "../harness/measure.js";
import { OURS } from "../harness/trial.js";
import { load, springtick, startedScheduler } from "./contenders.js";

const EVERY_SECOND = "* * * * * *";
const WARM_UP_SECONDS = 2;
const SECONDS = 5;
// Node's timers may fire a little early. Such a firing counts for the coming slot, as on time.
const EARLY = 5;
const METHODS_IN_A_CLASS = 100;

export async function measure(contender, { tasks, form }) {
  const tally = new Tally(tasks);
  const handlers = Array.from({ length: tasks }, (_, task) =>
    form === "async" ? async () => tally.fired(task) : () => tally.fired(task),
  );
  const addAll = await (form === "decorated" ? asMethods(handlers) : asFunctions(contender, handlers));
  const bytesAtStart = liveBytes();
  const handles = addAll();

  await untilSlot(currentSlot() + 1 + WARM_UP_SECONDS);
  const cpuAtStart = cpuTime();
  const firingsAtStart = tally.firings;
  tally.firstSlot = currentSlot() + 1;
  await untilSlot(tally.firstSlot + SECONDS);
  const cpu = (cpuTime() - cpuAtStart) / (tally.firings - firingsAtStart);
  const bytes = (liveBytes() - bytesAtStart) / handles.length;

  const missed = tally.lateness.filter((late) => late < 0).length;
  if (contender === OURS) assert.equal(missed, 0, `${missed} firings were not delivered within their second`);
  const share = ((100 * missed) / tally.lateness.length).toPrecision(3);
  return { cpu, bytes, lateness: missed > 0 ? `missed ${share}% of firings` : percentile(tally.lateness, 0.99) };
}

/** Notes each firing by the clock alone, so that a handler costs every contender the same. */
class Tally {
  firings = 0;
  firstSlot = Infinity;

  constructor(tasks) {
    this.tasks = tasks;
    /** Milliseconds, for each measured slot of each task; -1 until it has fired. */
    this.lateness = new Int16Array(tasks * SECONDS).fill(-1);
  }

  fired(task) {
    this.firings++;
    const now = Date.now();
    const slot = Math.floor((now + EARLY) / 1000);
    const nth = slot - this.firstSlot;
    if (nth < 0 || nth >= SECONDS) return;
    const index = nth * this.tasks + task;
    if (this.lateness[index] < 0) this.lateness[index] = Math.max(now - slot * 1000, 0);
  }
}

const currentSlot = () => Math.floor((Date.now() + EARLY) / 1000);

/** Wakes just before a slot, when a contender that keeps up has finished with the one before. */
const untilSlot = (slot) => sleep(slot * 1000 - 30 - Date.now());

async function asFunctions(contender, handlers) {
  const { add } = await load(contender);
  return () => handlers.map((handler) => add(EVERY_SECOND, handler));
}

/** Plain JavaScript has no decorator syntax, so the decorator is called as TypeScript's output calls it. */
async function asMethods(handlers) {
  const { Scheduled } = await springtick();
  const scheduler = await startedScheduler();
  const instances = [];
  for (let first = 0; first < handlers.length; first += METHODS_IN_A_CLASS) {
    const Jobs = Object.defineProperty(class {}, "name", { value: `Jobs${first}` });
    handlers.slice(first, first + METHODS_IN_A_CLASS).forEach((handler, index) => {
      const key = `job${index}`;
      Jobs.prototype[key] = handler;
      Scheduled({ cron: EVERY_SECOND })(Jobs.prototype, key, Object.getOwnPropertyDescriptor(Jobs.prototype, key));
    });
    instances.push(new Jobs());
  }
  return () => instances.flatMap((instance) => scheduler.register(instance));
}
