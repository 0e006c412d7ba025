import { StoreError } from "../durable-store.ts";

/** What the store needs of a `pg` client. */
export interface PostgresClient {
  query(config: { text: string; values?: unknown[] }): Promise<unknown>;
}

/** Values as the server printed them. */
export type Row = readonly (string | null)[];
export type Query = (text: string, values?: unknown[]) => Promise<readonly Row[]>;

/** A connection, and the store's place in its database. */
export interface Session {
  readonly query: Query;
  /** Quoted. */
  readonly schema: string;
  readonly namespace: number;
}

/** In milliseconds, for a whole call: waiting for a connection, making it, and every statement. */
export const TIME_LIMIT = 10_000;

/** Takes the place of whatever type parsers the application has set. */
const UNPARSED = { getTypeParser: () => String };

export function queryOn(client: PostgresClient): Query {
  return async (text, values = []) => {
    const config = { text, values, rowMode: "array", types: UNPARSED };
    return ((await client.query(config)) as { rows: Row[] }).rows;
  };
}

export async function inTime<T>(work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    const error = () => new StoreError(`PostgreSQL gave no answer in ${TIME_LIMIT / 1000} s.`, { transient: true });
    // After a blocked event loop, timers fire before sockets are read. The answer may be waiting there.
    timer = setTimeout(() => setImmediate(() => reject(error())), TIME_LIMIT);
  });
  try {
    return await Promise.race([work, late]);
  } finally {
    clearTimeout(timer);
  }
}
