/**
 * A stretch of time with one offset from UTC. Everything is in seconds. A span begins at an offset change or at the
 * edge of a block of the table, so its neighbour may have the same offset.
 */
export interface Span {
  readonly start: number;
  /** The first instant of the next span. */
  readonly end: number;
  /** Wall time less UTC. */
  readonly offset: number;
  /** How much wall time the clocks jumped over at `start`. */
  readonly skipped: number;
  /** Up to here the clocks show times that they have shown before; `start` if they show none. */
  readonly repeatsUntil: number;
}

// A change and its reversal between two probes would go unseen. Probes are 36 hours apart, which is less than the
// shortest time that any zone kept an offset, and more than the longest time that any clocks repeated.
const PROBE = 2 ** 17;
// 97 days.
const BLOCK = 2 ** 23;
// 270 years. A table that is asked about more starts afresh.
const MAX_BLOCKS = 1024;

/** A zone's offsets, read a block at a time as they are first needed: one reading costs as much as many searches. */
export class ZoneTable {
  readonly #offsetAt: (time: number) => number;
  readonly #blocks = new Map<number, Span[]>();
  #latest: Span = { start: 0, end: 0, offset: 0, skipped: 0, repeatsUntil: 0 };

  constructor(offsetAt: (time: number) => number) {
    this.#offsetAt = offsetAt;
  }

  /** The span that holds `time`, in epoch seconds. */
  spanAt(time: number): Span {
    if (time >= this.#latest.start && time < this.#latest.end) return this.#latest;
    const block = Math.floor(time / BLOCK);
    const spans = this.#blocks.get(block) ?? this.#fill(block);
    let index = 0;
    while ((spans[index] as Span).end <= time) index++;
    this.#latest = spans[index] as Span;
    return this.#latest;
  }

  #fill(block: number): Span[] {
    const first = block * BLOCK;
    const last = first + BLOCK - 1;
    const spans: Span[] = [];
    // Reading begins early, since the wall times that a change repeats may reach into this block.
    let start = first - PROBE;
    let offset = this.#offsetAt(start);
    let jump = 0;
    while (start <= last) {
      const end = this.#nextChange(start, last, offset);
      if (end > first) {
        spans.push({
          start: Math.max(start, first),
          end,
          offset,
          skipped: start >= first ? Math.max(jump, 0) : 0,
          repeatsUntil: Math.max(start, start - jump, first),
        });
      }
      jump = this.#offsetAt(end) - offset;
      offset += jump;
      start = end;
    }
    if (this.#blocks.size >= MAX_BLOCKS) this.#blocks.clear();
    this.#blocks.set(block, spans);
    return spans;
  }

  /** The first instant after `from` that has another offset, or `last + 1` if there is none up to `last`. */
  #nextChange(from: number, last: number, offset: number): number {
    let same = from;
    let changed = Math.min(same + PROBE, last);
    while (this.#offsetAt(changed) === offset) {
      if (changed === last) return last + 1;
      same = changed;
      changed = Math.min(same + PROBE, last);
    }
    while (changed - same > 1) {
      const middle = Math.floor((same + changed) / 2);
      if (this.#offsetAt(middle) === offset) same = middle;
      else changed = middle;
    }
    return changed;
  }
}
