import pg from "pg";
import { describe, expect, test, vi } from "vitest";
import { cluster, gated, postgresDatabases, runProgram, TICK } from "./cluster/support.ts";
import { hasPgBouncer, startPgBouncer } from "./support/pgbouncer.js";
import { hasPostgres, sql, startPostgres } from "./support/postgres.js";
import { startProxy } from "./support/proxy.js";

vi.setConfig({ maxConcurrency: 8, testTimeout: 120_000 });

/** Disposes of a server or a proxy when the test ends. */
async function forTest({ onTestFinished }, starting) {
  const started = await starting;
  onTestFinished(() => started.dispose(), 60_000);
  return started;
}

/** A run ends during an outage that outlasts every lease. Its result must count, and the schedule must go on. */
async function expectToRideOut(nodes, { begin, end }) {
  await nodes.startAll("a", "b");
  await nodes.operator.create(gated("job"));
  const { node } = await nodes.sees("start", { task: "job" });
  await nodes.seesMore("tick", 2);

  await begin();
  await nodes.sees("abort", { task: "job" });
  nodes.openGate();
  await nodes.sees("end", { task: "job" });
  for (const node of "ab") await nodes.sees("storeDown", { node });
  await end();
  for (const node of "ab") await nodes.sees("storeUp", { node });
  await nodes.seesMore("tick", 4);

  expect(await nodes.attempts("job")).toEqual([[1, node, "succeeded"]]);
  await nodes.stopAll();
  expect(nodes.seen("start", { task: "job" })).toHaveLength(1);
  await nodes.expectEachSlotOnce();
}

describe.skipIf(!hasPostgres())("nodes on PostgreSQL", { concurrent: true }, () => {
  const database = postgresDatabases();
  const ownServer = test.skipIf(!hasPostgres({ own: true }));
  const ticking = { tasks: [TICK], lease: "3s" };

  test("ride out a server that hangs without closing its sockets, and lose no result", async (context) => {
    const url = await database();
    const proxy = await forTest(context, startProxy(url));
    const nodes = cluster(context, url, { ...ticking, address: proxy.url });
    await expectToRideOut(nodes, { begin: proxy.hang, end: proxy.restore });
  });

  ownServer.for(["fast", "immediate"])("ride out a restart in %s mode, and lose no result", async (mode, context) => {
    const server = await forTest(context, startPostgres({ own: true }));
    await expectToRideOut(cluster(context, server.url, ticking), { begin: () => server.stop(mode), end: server.start });
  });

  ownServer("start while the server is down, and begin when it is up", async (context) => {
    const server = await forTest(context, startPostgres({ own: true }));
    await server.stop();
    const nodes = cluster(context, server.url, ticking);
    await nodes.start("a");
    await nodes.sees("storeDown");
    expect(nodes.seen("start")).toEqual([]);

    await server.start();
    await nodes.sees("storeUp");
    await nodes.seesMore("tick", 3);
    await nodes.stopAll();
    await nodes.expectEachSlotOnce();
  });

  test("start a run once when the reply to its claim is lost", async (context) => {
    const url = await database();
    const proxy = await forTest(context, startProxy(url));
    const { operator, start, attempts, seen, openGate } = cluster(context, url, { lease: "10s" });
    await start("a", { address: proxy.url });
    openGate();

    // Claims are held up until the task exists, so that the one whose reply is lost is the one that takes it.
    proxy.hang();
    await operator.create(gated("job"));
    const lost = proxy.loseReplyTo(".claim(");
    proxy.restore();
    await lost;
    proxy.hang();
    const claimed = await sql(url, "SELECT name FROM springtick.tasks WHERE claimed_by IS NOT NULL");
    expect(claimed).toEqual([{ name: "job" }]);
    expect(seen("start")).toEqual([]);
    proxy.restore();

    expect(await attempts("job")).toEqual([[1, "a", "succeeded"]]);
    expect(seen("start")).toHaveLength(1);
  });

  test("record a result once when the reply to its save is lost", async (context) => {
    const url = await database();
    const proxy = await forTest(context, startProxy(url));
    const { operator, start, attempts, seen, sees, openGate } = cluster(context, url, { lease: "10s" });
    const node = await start("a", { address: proxy.url });
    await operator.create(gated("job"));
    await sees("start");
    const lost = proxy.loseReplyTo(".save(");
    openGate();
    await lost;
    await sees("storeUp");
    await node.stop();

    expect(await attempts("job")).toEqual([[1, "a", "succeeded"]]);
    expect(seen("start")).toHaveLength(1);
  });

  test.skipIf(!hasPgBouncer())("run and take over through PgBouncer in transaction mode", async (context) => {
    const bouncer = await forTest(context, startPgBouncer(await database()));
    const nodes = cluster(context, bouncer.url, ticking);
    await nodes.startAll("a", "b");
    await nodes.operator.create(gated("job"));
    const { node: killed } = await nodes.sees("start", { task: "job" });
    await nodes.node(killed).kill();
    nodes.openGate();
    const survivor = killed === "a" ? "b" : "a";

    expect(await nodes.attempts("job")).toEqual([
      [1, killed, "lost"],
      [2, survivor, "succeeded"],
    ]);
    await nodes.seesMore("tick", 4);
    await nodes.node(survivor).stop();
    await nodes.expectEachSlotOnce();
    expect(nodes.seen("error")).toEqual([]);
  });

  test("on the user's own pool, hold a lease six times as long, and say so", async (context) => {
    const { operator, start, sees, seen } = cluster(context, await database(), { lease: "1s" });
    const pooled = await start("pooled", { ownPool: true });
    expect(seen("warn")[0].message).toMatch(/renewed from the event loop, and lasts 6 ?s/);
    await operator.create(gated("job"));
    const first = await sees("start", { node: "pooled" });
    await start("other");
    await pooled.kill();

    // Its last renewal may have come a little before the run began.
    const second = await sees("start", { node: "other", attempt: 2 });
    expect(second.at - first.at).toBeGreaterThan(4000);
  });

  test("run a task created in a transaction once that commits, and never if it rolls back", async (context) => {
    const url = await database();
    const { operator, start, attempts, seen, seesMore, openGate } = cluster(context, url, ticking);
    await start("a");
    openGate();
    const tx = new pg.Client(url);
    await tx.connect();
    context.onTestFinished(() => tx.end());

    for (const ending of ["ROLLBACK", "COMMIT"]) {
      await tx.query("BEGIN");
      expect((await operator.create(gated(ending), { tx })).created).toEqual([ending]);
      await seesMore("tick", 3);
      expect(seen("start", { task: ending })).toEqual([]);
      await tx.query(ending);
    }

    expect(await attempts("COMMIT")).toEqual([[1, "a", "succeeded"]]);
    expect(await operator.task("ROLLBACK").status()).toMatchObject({ state: "notFound" });
    expect(seen("start", { task: "ROLLBACK" })).toEqual([]);
  });

  test("fail start() on wrong credentials, and show no password", async (context) => {
    const url = Object.assign(new URL(await database()), { password: "not-the-secret" }).href;
    const program = `
      import { inspect } from "node:util";
      import { TaskScheduler } from "springtick";
      import { postgresStore } from "springtick/postgres";
      const scheduler = new TaskScheduler({ store: postgresStore(process.argv[2]) });
      await scheduler.start().catch((error) => {
        console.log(inspect(error, { depth: null, showHidden: true }));
        process.exitCode = 7;
      });`;
    const { code, stdout, stderr } = await runProgram(context, "main.mjs", program, url);

    expect(code).toBe(7);
    expect(stdout).toMatch(/password authentication failed/);
    expect(stdout + stderr).not.toContain("not-the-secret");
  });
});
