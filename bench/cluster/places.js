// A place is where a contender keeps its work: `{ url, dispose() }`. Each is new, and has its default durability.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startPostgres } from "../../test/support/postgres.js";
import { freePort, serverFolder, supervise } from "../../test/support/servers.js";

export const postgres = (settings) => startPostgres({ own: true, durable: true, settings });

export function sqlite() {
  const folder = mkdtempSync(join(tmpdir(), "springtick-bench-"));
  return { url: join(folder, "tasks.db"), dispose: () => rmSync(folder, { recursive: true }) };
}

export async function redis() {
  const server = supervise(serverFolder("redis"), "SIGKILL");
  const port = await freePort();
  // It logs to stdout, and the supervisor reads stderr.
  await server.start("sh", ["-c", `exec redis-server --bind 127.0.0.1 --port ${port} >&2`], /Ready to accept/);
  return { url: `redis://127.0.0.1:${port}`, dispose: server.dispose };
}
