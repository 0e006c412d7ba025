import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { project } from "./support/project.ts";

const run = promisify(execFile);
const bin = (name) => join(import.meta.dirname, "../node_modules/.bin", name);
const node = async (cwd, ...args) => (await run(process.execPath, args, { cwd, timeout: 50_000 })).stdout.trim();

const IMPORT = `import * as springtick from "springtick";`;
const REQUIRE = `const springtick = require("springtick");`;
/** It never shuts its pool down, so it ends only because an idle pool does not keep the process alive. */
const submitting = (file) => `
  new springtick.ThreadPoolTaskExecutor({ threadNamePrefix: "t" })
    .submit(springtick.threadTask(${JSON.stringify(file)}, "work"), 20)
    .then(console.log);`;

const BODY = "[n + 1, springtick.isPoolThread(), springtick.currentTask().threadName].join()";
const decorated = (annotation) => `${IMPORT}
  const traced = (...args${annotation}) => {};
  class Job {
    @traced
    run(n${annotation}) { return ${BODY}; }
  }
  export const work = (n${annotation}) => new Job().run(n);`;
const TYPESCRIPT = decorated(": any");
const tsconfig = (compilerOptions) => ({ "tsconfig.json": JSON.stringify({ compilerOptions }) });

describe.each([
  ["main.mjs", IMPORT],
  ["main.cjs", REQUIRE],
])("from %s, in a folder with spaces and Chinese in its name, a thread loads", (main, header) => {
  test.each([
    ["ESM", "a.mjs", `${IMPORT} export const work = (n) => ${BODY};`],
    ["CommonJS", "a.cjs", `${REQUIRE} module.exports = Object.fromEntries([["work", (n) => ${BODY}]]);`],
    ["TypeScript with no package.json", "a.ts", TYPESCRIPT],
    ["TypeScript in an ESM package", "a.ts", TYPESCRIPT, { "package.json": `{ "type": "module" }` }],
    ["TypeScript as CommonJS", "a.cts", TYPESCRIPT],
    ["TypeScript with top-level await", "a.ts", `${TYPESCRIPT} await import.meta.url;`],
    ["experimental decorators", "a.ts", TYPESCRIPT, tsconfig({ experimentalDecorators: true })],
    ["standard decorators for esnext", "a.ts", TYPESCRIPT, tsconfig({ target: "esnext" })],
    ["JavaScript with decorators", "a.js", decorated("")],
    ["JavaScript that imports TypeScript", "a.mjs", `export { work } from "./b.ts";`, { "b.ts": TYPESCRIPT }],
  ])("%s", async (_, file, source, others = {}) => {
    const files = Object.entries({ [main]: header + submitting(file), [file]: source, ...others });
    const folder = project(Object.fromEntries(files.map(([name, content]) => [`定时 任务/${name}`, content])));
    expect(await node(join(folder, "定时 任务"), main)).toBe("21,true,t1");
  });
});

const WORK = { "work.mjs": "export const work = (n) => n + 1;" };

test("a pool works in a script given on the command line", async () => {
  expect(await node(project(WORK), "--input-type=module", "-e", IMPORT + submitting("work.mjs"))).toBe("21");
});

test("the process waits for a forgotten task, and for all that it prints", async () => {
  const folder = project({
    "work.mjs": `export default async () => {
      await new Promise((resolve) => setTimeout(resolve, 100));
      for (const line of "abc") console.log(line);
    };`,
    "main.mjs": `${IMPORT} new springtick.ThreadPoolTaskExecutor().execute(springtick.threadTask("work.mjs"));`,
  });
  expect(await node(folder, "main.mjs")).toBe("a\nb\nc");
});

test("`await using` finishes the tasks, and the two copies of the package know each other's objects", async () => {
  const folder = project({
    ...WORK,
    "main.mts": `${IMPORT}
      import { createRequire } from "node:module";
      const other = createRequire(import.meta.url)("springtick");
      const pool = new springtick.ThreadPoolTaskExecutor();
      const task = other.threadTask("work.mjs", "work");
      {
        await using scoped = pool;
        scoped.execute(task, 1);
      }
      const error = await pool.submit(task).catch((error) => error);
      const twoCopies = other.TaskRejectedError !== springtick.TaskRejectedError;
      console.log([pool.stats().completed, twoCopies, error instanceof other.TaskRejectedError].join());`,
  });
  expect(await node(folder, "--import", "tsx", "main.mts")).toBe("1,true,true");
});

test("a module that submits itself gets an error, not threads without end", async () => {
  const folder = project({ "main.mjs": `${IMPORT} export const work = (n) => n; ${submitting("main.mjs")}` });
  await expect(node(folder, "main.mjs")).rejects.toThrow("if (!isPoolThread())");
});

test("a thread inside native code is replaced, and its task fails without waiting for it", async () => {
  const folder = project({
    "work.mjs": `import { execFileSync } from "node:child_process";
      const waitForFile = "setInterval(() => fs.existsSync('go') && process.exit(), 10)";
      export const stuck = () => execFileSync(process.execPath, ["-e", waitForFile]);
      export const next = () => "next";`,
    "main.mjs": `${IMPORT}
      import { writeFileSync } from "node:fs";
      const pool = springtick.Executors.newSingleThreadExecutor();
      const stuck = pool.submitWith({ timeout: 50 }, springtick.threadTask("work.mjs", "stuck"));
      console.log(await stuck.catch((error) => error.name), await pool.submit(springtick.threadTask("work.mjs", "next")));
      await pool.shutdown();
      writeFileSync("go", "");`,
  });
  expect(await node(folder, "main.mjs")).toBe("TimeoutError next");
});

describe.each([
  ["esm", "out/app.mjs"],
  ["cjs", "out/app.cjs"],
])("an application bundled by esbuild as %s", (format, output) => {
  async function bundleAndRun(...flags) {
    const cwd = project({ ...WORK, "main.mjs": IMPORT + submitting("work.mjs") });
    const options = ["--bundle", "--platform=node", `--format=${format}`, `--outfile=${output}`];
    await run(bin("esbuild"), ["main.mjs", ...options, ...flags], { cwd });
    return node(cwd, output);
  }

  test("fails at once, with the cure", async () => {
    await expect(bundleAndRun()).rejects.toThrow(
      /Error: ThreadPoolTaskExecutor cannot start threads.*--external:springtick/,
    );
  });

  test("works with the cure", async () => {
    expect(await bundleAndRun("--external:springtick")).toBe("21");
  });
});

test("submit checks a task's arguments and infers its result", async () => {
  const cwd = project({
    "main.mts": `import { ThreadPoolTaskExecutor, threadTask } from "springtick";
      const task = threadTask<(text: string, times?: number) => Promise<string[]>>("work.js");
      const pool = new ThreadPoolTaskExecutor();
      export const lines: Promise<string[]> = pool.submit(task, "a", 2);
      pool.execute(task, "a");
      pool.execute(threadTask("untyped.js"), 1, "two");
      // @ts-expect-error
      pool.submit(task, 1);
      // @ts-expect-error
      pool.execute(task);
      // @ts-expect-error
      export const count: Promise<number> = pool.submitWith({ timeout: "1s" }, task, "a");`,
  });
  const types = ["--types", "node", "--typeRoots", join(import.meta.dirname, "../node_modules/@types")];
  const flags = ["--strict", "--noEmit", "--skipLibCheck", "--module", "nodenext", ...types];
  const { stdout } = await run(bin("tsc"), [...flags, "main.mts"], { cwd }).catch((failure) => failure);
  expect(stdout).toBe("");
});
