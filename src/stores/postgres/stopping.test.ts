import { once } from "node:events";
import pg from "pg";
import { describe, expect, test, vi } from "vitest";
import { hasPostgres, startPostgres } from "../../../test/support/postgres.js";
import { TaskScheduler } from "../../index.ts";
import { postgresStore } from "./index.ts";

vi.setConfig({ testTimeout: 120_000 });

/** A node on a pool of one connection, with a run that lasts until it is aborted. */
async function nodeOnPool({ onTestFinished }) {
  const server = await startPostgres({ own: true });
  onTestFinished(() => server.dispose(), 60_000);
  const pool = new pg.Pool({ connectionString: server.url, max: 1 });
  pool.on("error", () => {});
  const errors = [];
  const logger = { debug() {}, info() {}, warn() {}, error: (...args) => errors.push(args.join(" ")) };
  const scheduler = new TaskScheduler({ store: postgresStore(pool), logger });
  scheduler.schedule(({ signal }) => once(signal, "abort"), { name: "job", fixedRate: "1h" });
  await Promise.all([once(scheduler, "started"), scheduler.start()]);
  return { server, pool, errors, stop: () => scheduler.stop({ timeout: 0 }) };
}

describe.skipIf(!hasPostgres({ own: true }))("stop() on the user's pool", { concurrent: true }, () => {
  const unrecorded = expect.stringContaining("could not be recorded");

  test("ends while the server is down", async (context) => {
    const { server, pool, errors, stop } = await nodeOnPool(context);
    await server.stop("immediate");
    await stop();
    expect(errors).toContainEqual(unrecorded);
    await pool.end();
  });

  test("ends while the pool has no connection to spare, and leaves it open", async (context) => {
    const { pool, errors, stop } = await nodeOnPool(context);
    const held = await pool.connect();
    await stop();
    expect(errors).toContainEqual(unrecorded);
    held.release();
    expect((await pool.query("SELECT 1 AS one")).rows).toEqual([{ one: 1 }]);
    await pool.end();
  });
});
