// Sets of small numbers as the bits of an integer. The numbers 0-59 take two, `low` for 0-29 and `high` for 30-59,
// so that each stays a small integer, which the engine keeps inside an object rather than on the heap.

export const HALF = 30;

/** The numbers from 0 to `count - 1`; `count` is 31 at most. */
export function firstBits(count: number): number {
  return ~(-1 << count);
}

/** -1 for the empty set. */
export function lowest(bits: number): number {
  return 31 - Math.clz32(bits & -bits);
}

/** -1 for the empty set. */
export function highest(bits: number): number {
  return 31 - Math.clz32(bits);
}

export function has(bits: number, value: number): boolean {
  return ((bits >> value) & 1) === 1;
}

export function countBits(bits: number): number {
  let count = 0;
  for (let rest = bits; rest !== 0; rest &= rest - 1) count++;
  return count;
}

/** The members in rising order, each with `base` added. */
export function membersOf(bits: number, base = 0): number[] {
  const members: number[] = [];
  for (let rest = bits; rest !== 0; rest &= rest - 1) members.push(base + lowest(rest));
  return members;
}

/** The least member that is `from` or more, or -1; `from` is 0-60. */
export function nextOf60(low: number, high: number, from: number): number {
  if (from < HALF && low >> from !== 0) return from + lowest(low >> from);
  const rest = from > HALF ? high & (-1 << (from - HALF)) : high;
  return rest === 0 ? -1 : HALF + lowest(rest);
}

/** The greatest member that is below `limit`, or -1; `limit` is 0-60. */
export function previousOf60(low: number, high: number, limit: number): number {
  if (limit <= HALF) return highest(low & firstBits(limit));
  const rest = high & firstBits(limit - HALF);
  return rest === 0 ? highest(low) : HALF + highest(rest);
}

export function hasOf60(low: number, high: number, value: number): boolean {
  return value < HALF ? has(low, value) : has(high, value - HALF);
}

/** How many members are below `limit`, which is 0-60. */
export function countOf60(low: number, high: number, limit: number): number {
  return limit <= HALF ? countBits(low & firstBits(limit)) : countBits(low) + countBits(high & firstBits(limit - HALF));
}
