import { throughput } from "../harness/measure.js";
import { CONTENDERS } from "./contenders.js";
import { EXPRESSIONS, STARTS } from "./workload.js";

// Small, so that the slowest contender too ends close to its time.
const BATCH = 100;

export async function measure(contender, { work, zone }) {
  process.env.TZ = "UTC";
  const { parse, next } = await CONTENDERS[contender](zone, work);
  const parsed = EXPRESSIONS.map(parse);
  if (work === "parse")
    return { perSecond: callsPerSecond((call) => parse(EXPRESSIONS[call % parsed.length])), answers: [] };
  return {
    answers: sampleAnswers(parsed, next, zone),
    perSecond: callsPerSecond((call) => next(parsed[call % parsed.length], STARTS[call % STARTS.length])),
  };
}

function callsPerSecond(call) {
  // Results are kept for a while, so that the compiler cannot leave out making them.
  const results = new Array(BATCH);
  let calls = 0;
  return throughput(() => {
    for (let index = 0; index < BATCH; index++) results[index] = call(calls++);
    return BATCH;
  });
}

/** One answer for each expression. Libraries differ on purpose on the days when clocks change, so those are left out. */
function sampleAnswers(parsed, next, timeZone) {
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  const offsetAt = (time) => format.format(time).split(" ").at(-1);
  const nearChange = (date) => offsetAt(date.getTime() - 86_400_000) !== offsetAt(date.getTime() + 86_400_000);
  return parsed.map((cron, index) => {
    const answer = next(cron, STARTS[index]);
    if (nearChange(STARTS[index]) || nearChange(answer)) return "near a change";
    return `"${EXPRESSIONS[index]}" after ${STARTS[index].toJSON()}: ${answer.toJSON()}`;
  });
}
