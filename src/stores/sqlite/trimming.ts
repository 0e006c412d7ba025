import { type Counters, readCounters, writeCounting } from "./counters.ts";
import type { Database } from "./database.ts";

/** The most new records that one call looks through. */
const SCAN = 20_000;
/** One call stops once it has walked this many records of chains, and deletes no more than this of one chain. */
const WALK = 10_000;

/** The new records that call for a look at their task. */
const PROMPTS = `
  SELECT json_group_array(json_array(id, task)) FROM $history
  WHERE id > ?1 AND id <= ?2 AND ordinal > ?3 AND (ordinal - ?3) % ?4 = 0`;

const CHAIN = `
  WITH RECURSIVE chain (id, previous) AS (
    SELECT id, previous FROM $history WHERE id = (SELECT last_record FROM $tasks WHERE id = ?1)
    UNION ALL
    SELECT h.id, h.previous FROM chain JOIN $history h ON h.id = chain.previous LIMIT ?2
  )
  SELECT json_group_array(id) FROM chain`;

/** The records of a task that are past its limit, newest first, and the oldest one that is not. */
interface Surplus {
  readonly task: number;
  readonly edge: number;
  readonly records: readonly number[];
}

/** Deletes the records that are past the limit for each task. Gives true if there may be more. */
export function trim(database: Database, perTask: number): boolean {
  // Chains are walked before the lock is taken. Saves only add to their other end.
  const { seen, upTo, surpluses } = database.read(() => survey(database, perTask));
  if (upTo === seen.trimmed && surpluses.length === 0) return false;

  writeCounting(database, (counters) => {
    for (const surplus of surpluses) cut(database, counters, surplus);
    counters.trimmed = Math.max(counters.trimmed, upTo);
  });
  return upTo < seen.record;
}

function survey(database: Database, limit: number): { seen: Counters; upTo: number; surpluses: Surplus[] } {
  const seen = readCounters(database);
  // The last record always stays, since it is the head of the chain.
  const perTask = Math.max(1, Math.min(limit, seen.record));
  // Finding the end of a long chain is slow, so it may grow by a tenth between cuts.
  const step = perTask < 100 ? 1 : Math.floor(perTask / 10);
  const from = Math.max(seen.trimmed, seen.swept);
  const upTo = Math.min(from + SCAN, seen.record);

  const surpluses: Surplus[] = [];
  const visited = new Set<number>();
  let walked = 0;
  for (const [id, task] of database.json<[number, number][]>(PROMPTS, from, upTo, perTask, step)) {
    if (visited.has(task)) continue;
    if (walked >= WALK) return { seen, upTo: id - 1, surpluses };
    visited.add(task);
    const chain = database.json<number[]>(CHAIN, task, perTask + WALK);
    walked += chain.length;
    if (chain.length > perTask)
      surpluses.push({ task, edge: chain[perTask - 1] as number, records: chain.slice(perTask) });
    if (chain.length === perTask + WALK) return { seen, upTo: id - 1, surpluses };
  }
  return { seen, upTo, surpluses };
}

function cut(database: Database, counters: Counters, { task, edge, records }: Surplus): void {
  const previousOf = (id: number | undefined): number | undefined =>
    database.get<[number]>("SELECT previous FROM $history WHERE id = ?", id ?? 0)?.[0];
  // Another node may have cut or swept here since the survey. What this cut then leaves goes with the next.
  const rest = previousOf(records.at(-1));
  if (rest === undefined || previousOf(edge) !== records[0]) return;

  const lasts = database.get<number[]>(
    "SELECT last_run, last_failure FROM $tasks WHERE id = ? AND standing = 'live'",
    task,
  );
  const stays = (id: number): boolean => id <= counters.swept || lasts?.includes(id) === true;
  const doomed = JSON.stringify(records.filter((id) => !stays(id)));
  counters.unswept -= database.run("DELETE FROM $history WHERE id IN (SELECT value FROM json_each(?))", doomed);

  // What stays is kept in the chain, where a later cut will find it.
  const chain = [edge, ...records.filter(stays)];
  for (const [index, id] of chain.entries()) {
    database.run("UPDATE $history SET previous = ? WHERE id = ?", chain[index + 1] ?? rest, id);
  }
}
