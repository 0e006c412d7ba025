import { seededRandom } from "../harness/measure.js";

const random = seededRandom(1);
const pick = (...choices) => choices[random(0, choices.length - 1)];
const minute = () => random(0, 59);
const hour = () => random(0, 23);

// Only forms that every contender takes and reads alike.
const SHAPES = [
  () => `*/${random(1, 30)} * * * * *`,
  () => `${minute()} */${random(2, 30)} * * * *`,
  () => `${minute()} ${minute()} * * * *`,
  () => `0 ${minute()} */${random(2, 12)} * * *`,
  () => `0 ${minute()} ${hour()} * * *`,
  () => `0 ${random(0, 29)},${random(30, 59)} ${random(6, 10)}-${random(15, 20)} * * MON-FRI`,
  () => `${minute()} ${minute()} ${hour()} * * ${pick("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")}`,
  () => `0 ${minute()} ${hour()} ${random(1, 14)},${random(15, 28)} * *`,
  () => `0 ${minute()} ${hour()} ${random(1, 28)} ${pick("*", "1,4,7,10", "JAN,JUL", random(1, 12))} *`,
  () => `${minute()} ${random(0, 9)}-${random(40, 59)}/${random(2, 10)} ${random(0, 11)},${random(12, 23)} * * 1-5`,
];

export const EXPRESSIONS = Array.from({ length: 1000 }, (_, index) => SHAPES[index % SHAPES.length]());

const FIRST = Date.UTC(2025, 0, 1);
// The peer "cron" finds nothing that is more than eight years from today.
const SIX_YEARS = 2191 * 86_400;

// A prime count, so that 100 million calls go by before an expression meets the same start again.
export const STARTS = Array.from({ length: 100_003 }, () => new Date(FIRST + random(0, SIX_YEARS) * 1000));
