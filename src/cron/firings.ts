// From wall times to instants, in epoch seconds: the daylight-saving rules are all here. Within one of a zone's
// spans the two differ by a constant, so each function searches a span in wall time and then moves to the next.

import { SECONDS_PER_DAY } from "../time/calendar.ts";
import type { Zone } from "../time/zone.ts";
import type { Span } from "../time/zone-table.ts";
import { ALL_HOURS, type Pattern } from "./pattern.ts";
import { countWall, nextWall, previousWall } from "./wall-time.ts";

// More than any two offsets differ by. Further than this from both ends of a stretch in which no wall time matches,
// nothing fires whatever the offset, so a search leaps over those spans without having them read.
const MARGIN = 2 * SECONDS_PER_DAY;

/** The first firing that is `from` or later, or `Infinity`. */
export function nextFiring(pattern: Pattern, zone: Zone, from: number): number {
  let time = from;
  while (time < Infinity) {
    const span = zone.spanAt(time);
    if (time === span.start && firesForGap(pattern, span)) return time;
    time = Math.max(time, opening(pattern, span));
    const found = nextWall(pattern, time + span.offset) - span.offset;
    if (found < span.end) return found;
    time = span.end - time > MARGIN ? Math.max(span.end, found - MARGIN) : span.end;
  }
  return Infinity;
}

/** The last firing that is `from` or earlier, or `-Infinity`. */
export function previousFiring(pattern: Pattern, zone: Zone, from: number): number {
  let time = from;
  while (time > -Infinity) {
    const span = zone.spanAt(time);
    const found = previousWall(pattern, time + span.offset) - span.offset;
    if (found >= opening(pattern, span)) return found;
    if (firesForGap(pattern, span)) return span.start;
    time = time - span.start > MARGIN ? Math.min(span.start - 1, found + MARGIN) : span.start - 1;
  }
  return -Infinity;
}

/** How many firings there are from `from` up to, and not counting, `until`. */
export function countFirings(pattern: Pattern, zone: Zone, from: number, until: number): number {
  let count = 0;
  let time = from;
  while (time < until) {
    const span = zone.spanAt(time);
    if (time === span.start && firesForGap(pattern, span)) {
      // One firing, even if this instant's own wall time matches too.
      count++;
      time++;
    }
    const first = Math.max(time, opening(pattern, span));
    count += countWall(pattern, first + span.offset, Math.min(span.end, until) + span.offset);
    time = span.end;
  }
  return count;
}

/** Whether the span's first instant fires in place of wall times that the clocks jumped over. */
function firesForGap(pattern: Pattern, { start, offset, skipped }: Span): boolean {
  return skipped > 0 && pattern.hours !== ALL_HOURS && nextWall(pattern, start + offset - skipped) < start + offset;
}

/** The first instant of the span at which a matching wall time fires. */
function opening(pattern: Pattern, span: Span): number {
  return pattern.firesOnRepeat ? span.start : span.repeatsUntil;
}
