/** `BENCH_SHORT=1` is for trying a change: shorter times, smaller stores, and no wait for a peer's takeover. */
const SHORT = Boolean(process.env.BENCH_SHORT);

const LOAD = 30_000;
const SECONDS = SHORT ? 5 : 60;
const ONE_OFFS = 100_000;
const MANY = SHORT ? 50_000 : 1_000_000;
const STORE_NAMES = { postgres: "PostgreSQL", sqlite: "SQLite" };

const count = (number) => number.toLocaleString("en-US");

/** One row for each store. */
const rows = (better) => (work, figure, unit, goal) =>
  Object.entries(STORE_NAMES).map(([store, name]) => ({
    work: `${name}: ${work}`,
    figure: `${store}.${figure}`,
    unit,
    better,
    ...goal,
  }));
const higher = rows("higher");
const lower = rows("lower");

function trial(file, peers, input, ...rows) {
  return { module: new URL(file, import.meta.url), peers, input, rows: rows.flat(), timeout: 240_000 };
}

export default [
  trial(
    "firing.js",
    ["bullmq", "pg-boss"],
    { tasks: LOAD, seconds: SECONDS, peerSeconds: 5 },
    higher(`${count(LOAD)} tasks a second for ${SECONDS} s: runs delivered`, "rate", "/s", { limit: LOAD }),
  ),
  trial(
    "firing.js",
    ["bullmq", "pg-boss"],
    { tasks: 1000, seconds: SHORT ? 3 : 8 },
    lower("1,000 tasks a second: p99 lateness", "lateness", "ms", { target: 4 }),
  ),
  trial(
    "draining.js",
    ["graphile-worker"],
    { tasks: ONE_OFFS },
    higher(`${count(ONE_OFFS)} one-offs: drain`, "rate", "/s", { target: 1.5 }),
  ),
  trial(
    "waiting.js",
    SHORT ? [] : ["bullmq"],
    { idleTasks: 10_000 },
    lower("takeover after kill -9", "takeover", "s", { limit: 12 }),
    { work: "PostgreSQL: queries of an idle node", figure: "queries", unit: "/s", better: "lower", limit: 5 },
  ),
  trial(
    "creating.js",
    [],
    { singly: 500, bulk: 50_000, defined: 10_000 },
    higher("create, singly", "singly", "/s"),
    higher("create, 50,000 at once", "bulk", "/s"),
    lower("first start with 10,000 tasks", "firstStart", "ms"),
    lower("next start with 10,000 tasks", "nextStart", "ms"),
  ),
  trial(
    "scaling.js",
    [],
    { few: 10_000, many: MANY },
    lower(`claim among ${count(MANY)} tasks, against 10,000`, "claim", "times", { limit: 2 }),
    lower(`list among ${count(MANY)} tasks, against 10,000`, "list", "times", { limit: 2 }),
  ),
];
