// The tasks, which are the same for every pool.

export const tiny = (n) => n + 1;
export const record = ({ a, b }) => ({ sum: a + b });
export const nested = ([n]) => [n + 1];
export const megabyte = (bytes) => bytes.length;

/** A fixed amount of arithmetic, not a wait on the clock, which would also pass while the thread was off its core. */
export function compute(rounds) {
  let state = 1;
  for (let round = 0; round < rounds; round++) state = (Math.imul(state, 1_664_525) + 1_013_904_223) | 0;
  return state;
}
