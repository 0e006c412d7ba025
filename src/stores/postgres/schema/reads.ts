import { PLANNED, timeOr } from "./function.ts";

export const READS: string = `
CREATE FUNCTION load(ns integer, simulated float8, names text[], hold float8) RETURNS SETOF tasks ${PLANNED} AS $$
DECLARE
  until float8 := ${timeOr("simulated")} + hold;
  locked tid[];
BEGIN
  IF hold > 0 THEN
    SELECT array_agg(t.ctid) INTO locked FROM unnest(names) g (name),
      LATERAL (SELECT t.ctid FROM tasks t WHERE t.namespace = ns AND t.name = g.name FOR UPDATE SKIP LOCKED) t;
    UPDATE tasks t
    SET held_until = greatest(t.held_until, until),
      due_at = CASE WHEN until > t.due_at AND t.claimed_by IS NULL THEN until ELSE t.due_at END
    WHERE t.ctid = ANY (locked);
  END IF;
  RETURN QUERY SELECT t.* FROM unnest(names) g (name),
    LATERAL (SELECT * FROM tasks t WHERE t.namespace = ns AND t.name = g.name LIMIT 1) t;
END $$;

CREATE FUNCTION list(ns integer, after text, first text, before text, of_handler text, most bigint)
RETURNS SETOF tasks ${PLANNED} AS $$
BEGIN
  RETURN QUERY SELECT * FROM tasks t
  WHERE t.namespace = ns AND t.name > after AND t.name >= first AND t.name < before
    AND (of_handler IS NULL OR t.handler = of_handler)
  ORDER BY t.name LIMIT most;
END $$;

CREATE FUNCTION history_of(ns integer, name text, most bigint) RETURNS SETOF history ${PLANNED} AS $$
BEGIN
  RETURN QUERY SELECT * FROM history h WHERE h.namespace = ns AND h.task = name ORDER BY h.nth DESC LIMIT most;
END $$;

CREATE FUNCTION held_by(ns integer, simulated float8, claimant text, id text, saved_only boolean)
RETURNS SETOF tasks ${PLANNED} AS $$
DECLARE
  spaced_id text := ' ' || id || ' ';
  -- What a node has claimed was due within its lease, so later tasks need not be looked at.
  latest float8 := greatest(
    ${timeOr("simulated")},
    (SELECT l.until FROM leases l WHERE l.namespace = ns AND l.node = claimant)
  );
  lane_handler text := '';
  lane_rank smallint := -32768;
  first float8;
BEGIN
  RETURN QUERY SELECT * FROM tasks t
  WHERE t.namespace = ns AND t.holders IS NOT NULL AND strpos(' ' || t.holders || ' ', spaced_id) > 0
    AND (t.claimed_by IS NULL OR (NOT saved_only AND t.claimed_by <> claimant))
  ORDER BY t.holders;

  WHILE NOT saved_only LOOP
    SELECT t.handler, t.rank, t.due_at INTO lane_handler, lane_rank, first FROM (
      (SELECT n.handler, n.rank, n.due_at FROM tasks n
        WHERE n.namespace = ns AND n.handler = lane_handler AND n.rank > lane_rank AND n.due_at IS NOT NULL
        ORDER BY n.rank, n.due_at LIMIT 1)
      UNION ALL
      (SELECT n.handler, n.rank, n.due_at FROM tasks n
        WHERE n.namespace = ns AND n.handler > lane_handler AND n.due_at IS NOT NULL
        ORDER BY n.handler, n.rank, n.due_at LIMIT 1)
    ) t LIMIT 1;
    EXIT WHEN NOT FOUND;
    RETURN QUERY SELECT * FROM tasks t
    WHERE t.namespace = ns AND t.handler = lane_handler AND t.rank = lane_rank AND t.due_at BETWEEN first AND latest
      AND t.claimed_by = claimant
    ORDER BY t.due_at;
  END LOOP;
END $$;

CREATE FUNCTION offered_by(ns integer, id text) RETURNS SETOF text ${PLANNED} AS $$
BEGIN
  RETURN QUERY SELECT t.name FROM tasks t
  WHERE t.namespace = ns AND t.handler = '' AND t.due_at IS NOT NULL AND strpos(t.state, id) > 0
  ORDER BY t.rank, t.due_at;
END $$;
`;
