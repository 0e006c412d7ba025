import { POOLS } from "./contenders.js";
import { compute } from "./work.js";

const pools = Object.keys(POOLS).filter((name) => name !== "springtick");
const queueingPools = pools.filter((name) => !name.endsWith("eager"));

const rate = (work, target) => ({ work, figure: "perSecond", unit: "/s", better: "higher", target });
const cpu = (work) => ({ work, figure: "cpu", unit: "µs", better: "lower" });
const memory = (work) => ({ work, figure: "bytes", unit: "B", better: "lower" });

function trial(peers, input, ...rows) {
  const module = new URL("measure.js", import.meta.url);
  const effort = input.queued ? { timeout: 60_000 } : { rounds: input.rounds ? 3 : 1 };
  return { module, peers, input: { task: "tiny", inFlight: 1000, ...input }, rows, ...effort };
}

/** Found once, here, so that every contender gets the same work. */
function roundsInOneMillisecond() {
  const rounds = 2_000_000;
  const times = Array.from({ length: 20 }, () => {
    const start = performance.now();
    compute(rounds);
    return performance.now() - start;
  });
  return Math.round(rounds / Math.min(...times));
}

const on = "threads";
const viaAsync = true;
const oneMillisecond = { task: "compute", inFlight: 100, rounds: roundsInOneMillisecond() };

export default [
  trial(pools, { on }, rate("Threads: tiny tasks, 1,000 in flight", 5), cpu("Threads: CPU for a tiny task")),
  trial(pools, { on, task: "record" }, rate("Threads: tiny tasks, a flat object each way")),
  trial(pools, { on, task: "nested" }, rate("Threads: tiny tasks, an array each way")),
  trial(pools, { on, inFlight: 1 }, rate("Threads: one task at a time", 1)),
  trial(pools, { on, ...oneMillisecond }, rate("Threads: 1 ms tasks", 0.95)),
  trial(pools, { on, task: "megabyte", inFlight: 16 }, rate("Threads: 1 MB arguments")),
  trial(queueingPools, { on, queued: 1e6 }, rate("Threads: a million queued"), memory("Threads: a queued task")),
  trial(["p-queue"], { on: "loop" }, rate("Event loop: limit 16", 4)),
  trial(["fastq"], { on: "loop" }, rate("Event loop: limit 16, against a bare queue")),
  trial(
    ["p-queue", "fastq"],
    { on: "loop", queued: 1e6 },
    rate("Event loop: a million queued"),
    memory("Event loop: a queued task"),
  ),
  trial(pools, { on, viaAsync }, rate("@Async on threads: tiny tasks, 1,000 in flight")),
  trial(pools, { on, viaAsync, inFlight: 1 }, rate("@Async on threads: one task at a time")),
  trial(queueingPools, { on, viaAsync, ...oneMillisecond }, rate("@Async on threads: 1 ms tasks")),
  trial(["p-queue"], { on: "loop", viaAsync }, rate("@Async on the event loop: limit 16")),
];
