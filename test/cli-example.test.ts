import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonLines, springtick } from "./support/cli.ts";
import { project } from "./support/project.ts";

test("the example samples, fails once, retries, and rotates its report, at each start", async () => {
  const source = readFileSync(join(import.meta.dirname, "../examples/jobs.ts"));
  const folder = project({ "package.json": '{ "type": "module" }', "jobs.ts": source, "tmp/.keep": "" });
  const tmp = join(folder, "tmp");
  const cli = springtick(folder, ["run", "jobs.ts", "--json"], { TMPDIR: tmp });
  await cli.sees("moved the report");
  const { code, stdout } = await cli.stop("SIGINT");
  expect(code).toBe(0);

  const attempts = (name) =>
    jsonLines(stdout).filter((line) => line.event === "run" && line.task === name && line.attempt);
  expect(attempts("Monitor.memory")[0].status).toBe("succeeded");
  expect(attempts("Monitor.disk")[0].status).toBe("succeeded");
  expect(attempts("Reports.rotate").slice(0, 2)).toMatchObject([
    { attempt: 1, status: "failed", willRetry: true },
    { attempt: 2, status: "succeeded" },
  ]);

  const archived = readdirSync(tmp, { recursive: true }).find((path) => /archive.\d+\.csv$/.test(path));
  expect(readFileSync(join(tmp, archived), "utf8")).toMatch(/Z,memory,\d+$/m);

  // The schedules have lasted, and the next start still shows each of them, and the retry.
  const again = springtick(folder, ["run", "jobs.ts"], { TMPDIR: tmp });
  for (const task of ["memory", "disk", "rotate"]) await again.sees(new RegExp(`${task} +succeeded`));
  expect((await again.stop()).stdout).toMatch(/rotate +failed .*will retry/);
});
