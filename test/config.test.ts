import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { jsonLines, springtick } from "./support/cli.ts";
import { project } from "./support/project.ts";

const MODULE = { "package.json": '{ "type": "module" }' };
const example = (name) => readFileSync(join(import.meta.dirname, "../examples/config", name), "utf8");
const JOBS = { ...MODULE, "jobs.ts": example("jobs.ts") };
const YEARLY = "heartbeat.cron=0 0 0 1 1 *";

const node = (cwd, file) => spawnSync(process.execPath, [file], { cwd, encoding: "utf8", timeout: 40_000 });

test("editing the example's file reschedules and switches its tasks, with no restart", async () => {
  const original = example("jobs.properties");
  const folder = project({ ...JOBS, "jobs.properties": original });
  const save = (text) => writeFileSync(join(folder, "jobs.properties"), text);
  const cli = springtick(folder, ["run", "jobs.ts", "--config", "jobs.properties"]);
  await cli.sees(/Jobs.heartbeat +Every 5 seconds.*\nJobs.memory +Disabled/);

  save(original.replace("=0/5 ", "=* "));
  await cli.sees(/Jobs.heartbeat +changed +Every second; next run /);
  // The old schedule has no slot at these seconds.
  await cli.sees(/:\d[1-46-9]\.\d+ +Jobs.heartbeat +succeeded/);
  save(original.replace("=0/5 ", "=61 "));
  await cli.sees(/warning: .*"heartbeat.cron" in "jobs.properties".* has second 61/);
  save(original.replace("enabled=false", "enabled=true"));
  await cli.sees(/Jobs.memory +info +\d+ MiB/);
  expect((await cli.stop()).code).toBe(0);
});

test("later files win, the environment wins over all, and --json tells of a reschedule", async () => {
  const files = { "a.yml": "heartbeat:\n  cron: '@daily'\n  zone: Asia/Tokyo", "b.properties": YEARLY };
  const folder = project({ ...JOBS, ...files });
  const cli = springtick(folder, ["run", "--config", "a.yml", "jobs.ts", "-c", "b.properties", "--json"], {
    MEMORY_ENABLED: "true",
  });
  await cli.sees("MiB in use");
  writeFileSync(join(folder, "b.properties"), "memory.enabled=false");
  await cli.sees('"rescheduled"');
  const lines = jsonLines((await cli.stop()).stdout).filter(({ options }) => options);
  expect(lines).toMatchObject([
    { event: "task", task: "Jobs.heartbeat", options: { cron: "0 0 0 1 1 *", zone: "Asia/Tokyo" } },
    { event: "task", task: "Jobs.memory", options: { fixedRate: 10_000 } },
    { event: "rescheduled", task: "Jobs.heartbeat", options: { cron: "@daily" } },
  ]);
});

test.each([
  ["a missing file", ["-c", "no.yml"], /^error: cannot load "no.yml": there is no such file/],
  ["a broken file", ["-c", "broken.yml"], /^error: cannot load "broken.yml", line \d/],
  ["a missing key", [], /^error: Task "Jobs.heartbeat", cron: property "heartbeat.cron" is not set/],
  ["a bad value", ["-c", "bad.props"], /^error: Task "Jobs.heartbeat", with "heartbeat.zone" in "bad.props": /],
])("%s gives one line and exit code 1", async (_, flags, message) => {
  const folder = project({
    ...JOBS,
    "broken.yml": "password: [hunter2",
    "bad.props": `${YEARLY}\nheartbeat.zone=Mars`,
  });
  const { code, stdout, stderr } = await springtick(folder, ["run", "jobs.ts", ...flags]).ended;
  expect([code, stdout, stderr.trimEnd().split("\n")]).toEqual([1, "", [expect.stringMatching(message)]]);
  expect(stderr).not.toContain("hunter2");
});

test("run waits for a configureTasks that is switched off", async () => {
  const source = `import { ConditionalOnProperty } from "springtick";
    @ConditionalOnProperty("on")
    export class Jobs {
      configureTasks(registrar) { registrar.addFixedRateTask((run) => run.log("it ran"), "1s", { name: "late" }); }
    }`;
  const folder = project({ ...MODULE, "jobs.ts": source, "a.properties": "on=false" });
  const cli = springtick(folder, ["run", "jobs.ts", "-c", "a.properties"]);
  await cli.sees("Next run");
  writeFileSync(join(folder, "a.properties"), "on=true");
  await cli.sees("it ran");
  expect((await cli.stop()).code).toBe(0);
});

test("a .env that is loaded after the decorated module was imported gives the placeholder its value", async () => {
  const main = `import { Jobs } from "./jobs.ts";
    export default (scheduler) => { process.loadEnvFile(); scheduler.register(new Jobs()); };`;
  const folder = project({ ...JOBS, "main.ts": main, ".env": 'HEARTBEAT_CRON="0 30 4 * * *"' });
  const cli = springtick(folder, ["run", "main.ts"]);
  await cli.sees(/Jobs.heartbeat +At 04:30/);
  expect((await cli.stop()).code).toBe(0);
});

test("CommonJS reads a file too, and the process ends after stop()", () => {
  const main = `const { TaskScheduler } = require("springtick");
    const scheduler = new TaskScheduler({ properties: "a.yml" });
    const task = scheduler.schedule(() => "ran", { initialDelay: "\${delay}" });
    scheduler.start().then(() => task.result()).then(console.log).then(() => scheduler.stop());`;
  expect(node(project({ "main.cjs": main, "a.yml": "delay: 5ms" }), "main.cjs")).toMatchObject({
    status: 0,
    stdout: "ran\n",
  });
});

test("start() on a pool thread is refused with the cure", () => {
  const jobs = `import { TaskScheduler } from "springtick";
    await new TaskScheduler().start();
    export function work() {}`;
  const main = `import { Executors, threadTask } from "springtick";
    const work = threadTask(new URL("jobs.js", import.meta.url), "work");
    await Executors.newSingleThreadExecutor().submit(work).catch((error) => console.log(error.message));`;
  const { status, stdout } = node(project({ ...MODULE, "jobs.js": jobs, "main.js": main }), "main.js");
  expect([status, stdout]).toEqual([0, expect.stringMatching(/start\(\) was called on a pool thread.*isPoolThread/)]);
});
