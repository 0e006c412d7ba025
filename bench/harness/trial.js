import { fork } from "node:child_process";
import { once } from "node:events";

/**
 * One piece of work, done by each contender in a process of its own. A suite's default export is a list of these.
 *
 * @typedef {object} Trial
 * @property {URL} module Exports `measure(contender, input)`, which gives (a promise of) an object of figures.
 * @property {string[]} [peers] The contenders beside ours, which is "springtick".
 * @property {unknown} [input] Plain data, handed to `measure`.
 * @property {Row[]} rows One line of the table for each figure.
 * @property {number} [rounds] How many processes each contender gets, in turns; the median counts. Default 1.
 * @property {number} [timeout] Milliseconds that one process may take. Default two minutes.
 * @property {string[]} [nodeOptions] Flags for each process, beside `--expose-gc`.
 * @property {(ours: object, theirs: object) => string | undefined} [disagreement] What is wrong with a peer's
 *   result, judged against ours. It fails the benchmark.
 *
 * @typedef {object} Row
 * @property {string} work What the table calls it.
 * @property {string} figure The key in what `measure` gives.
 * @property {string} unit
 * @property {"higher" | "lower"} better
 * @property {number} [target] How many times better than the best peer ours should be: 2 for "twice" and for "half".
 * @property {number} [limit] In place of `target`: the figure that ours should be better than.
 */

export const OURS = "springtick";

/** Gives the trial's rows, each with `figures`: a number for each contender, or text that says why it has none. */
export async function runTrial(trial) {
  const results = new Map([OURS, ...(trial.peers ?? [])].map((contender) => [contender, []]));
  for (let round = 0; round < (trial.rounds ?? 1); round++) {
    for (const [contender, own] of results) {
      if (own.some((result) => result.failure)) continue;
      if (round === 0) console.error(`${trial.rows[0].work}: ${contender}`);
      own.push(await runProcess(trial, contender));
    }
  }
  checkResults(trial, results);
  return trial.rows.map((row) => ({
    ...row,
    figures: new Map([...results].map(([contender, own]) => [contender, medianOf(own, row.figure)])),
  }));
}

async function runProcess({ module, input, timeout = 120_000, nodeOptions = [] }, contender) {
  const child = fork(new URL("child.js", import.meta.url), {
    execArgv: ["--expose-gc", ...nodeOptions],
    serialization: "advanced",
    timeout,
    killSignal: "SIGKILL",
  });
  let result;
  child.on("message", (message) => {
    result = message;
  });
  child.send({ module: String(module), contender, input });
  await once(child, "close");
  return result ?? { failure: child.killed ? `over ${timeout / 1000} s` : "failed" };
}

function checkResults({ rows, disagreement }, results) {
  const ours = results.get(OURS).at(-1);
  if (ours.failure) {
    process.exitCode = 1;
    return;
  }
  for (const [peer, own] of results) {
    const problem = peer === OURS || own.at(-1).failure ? undefined : disagreement?.(ours, own.at(-1));
    if (problem === undefined) continue;
    console.error(`${rows[0].work}: ${peer} ${problem}`);
    process.exitCode = 1;
  }
}

function medianOf(results, figure) {
  const sorted = results.map((result) => result[figure]).sort((a, b) => a - b);
  return results.at(-1).failure ?? sorted[sorted.length >> 1] ?? "no figure";
}
