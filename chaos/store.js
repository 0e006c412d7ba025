import { postgresStore } from "springtick/postgres";
import { sqliteStore } from "springtick/sqlite";

/** `address` is a PostgreSQL URL or the path of a SQLite file. */
export function openStore(address) {
  return address.startsWith("postgres://") ? postgresStore(address) : sqliteStore(address);
}
