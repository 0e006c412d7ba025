import type { HistoryLimits } from "../durable-store.ts";
import { type Counters, readCounters, writeCounting } from "./counters.ts";
import type { Database } from "./database.ts";

/** The most records that one sweep passes. */
const BATCH = 5000;

const OLDEST = "SELECT id, ended_at FROM $history WHERE id > ?1 ORDER BY id LIMIT ?2";

/** The records that are the last of something: whether each is to be spared, and whether its task goes with it. */
const LAST_ONES = `
  SELECT json_array(
    json_group_array(h.id) FILTER (WHERE standing = 'live' AND h.id IN (last_run, last_failure)),
    json_group_array(t.id) FILTER (WHERE standing != 'live' AND h.id = last_record))
  FROM $history h CROSS JOIN $tasks t ON t.id = h.task
  WHERE h.id > ? AND h.id <= ?`;

/**
 * Deletes the oldest records, while they are past the age or the total, and the finished tasks that they leave with
 * none. It passes each record once. Gives true if there may be more.
 */
export function sweep(database: Database, limits: HistoryLimits, now: number): boolean {
  if (database.read(() => overdue(database, readCounters(database), limits, now)) === 0) return false;

  return writeCounting(database, (counters) => {
    const count = overdue(database, counters, limits, now);
    if (count === 0) return false;
    const from = counters.swept;
    const to = database.json<number>(`SELECT max(id) FROM (${OLDEST})`, from, count);
    const [spared, finished] = database.json<[number[], number[]]>(LAST_ONES, from, to);

    // Plain ranges are what SQLite deletes fastest.
    let after = from;
    for (const before of [...spared.sort((a, b) => a - b), to + 1]) {
      if (before > after + 1) database.run("DELETE FROM $history WHERE id > ? AND id < ?", after, before);
      after = before;
    }
    const ids = JSON.stringify(finished);
    database.run("DELETE FROM $data WHERE task IN (SELECT value FROM json_each(?))", ids);
    database.run("DELETE FROM $tasks WHERE id IN (SELECT value FROM json_each(?))", ids);
    counters.swept = to;
    counters.unswept -= count;
    return count === BATCH;
  });
}

/** How many of the oldest records are past the limits, up to a batch. */
function overdue(database: Database, { swept, unswept }: Counters, limits: HistoryLimits, now: number): number {
  const excess = unswept - limits.total;
  if (excess >= BATCH) return BATCH;
  const sql = `SELECT id FROM (${OLDEST}) WHERE ended_at >= ?3 LIMIT 1`;
  const [young = Infinity] = database.get<[number]>(sql, swept, BATCH, now - limits.maxAge) ?? [];
  const aged = "SELECT count(*) FROM (SELECT 1 FROM $history WHERE id > ? AND id < ? LIMIT ?)";
  return Math.max(excess, database.json<number>(aged, swept, young, BATCH));
}
