import { setTimeout as sleep } from "node:timers/promises";
import { cpuTime, seededRandom } from "../harness/measure.js";
import { load } from "./contenders.js";

const SETTLE = 1000;
const DURATION = 4000;

export async function measure(contender, { tasks }) {
  const { add } = await load(contender);
  const random = seededRandom(1);
  const handler = () => {};
  // Hours that are not near, in UTC or in New York, so that nothing falls due.
  const hour = () => (new Date().getUTCHours() + random(2, 17)) % 24;
  for (let task = 0; task < tasks; task++) add(`${random(0, 59)} ${random(0, 59)} ${hour()} * * *`, handler);
  globalThis.gc();
  await sleep(SETTLE);

  const cpuAtStart = cpuTime();
  await sleep(DURATION);
  return { cpu: (cpuTime() - cpuAtStart) / DURATION };
}
