import { execFileSync, spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { project } from "./support/project.ts";

const SCAN = `
import { TaskScheduler } from "springtick";
const scheduler = new TaskScheduler({ daemon: true });
try {
  await scheduler.scan(JSON.parse(process.argv[1]));
  await scheduler.start();
  console.log(JSON.stringify((await scheduler.tasks()).map((task) => task.name)));
  await scheduler.stop();
} catch (error) {
  console.log(JSON.stringify(error.message));
}`;

/** The names of the tasks that a scan finds, or the message that it fails with. */
function scan(cwd, patterns) {
  const args = ["--input-type=module", "--eval", SCAN, JSON.stringify(patterns)];
  return JSON.parse(execFileSync(process.execPath, args, { cwd, encoding: "utf8" }));
}

const jobs = (name) => `
import { Scheduled } from "springtick";
export class ${name} { @Scheduled("@daily") work() {} }`;
const trap = 'throw new Error("This file must not be loaded.");';

describe("which files are read", () => {
  const folder = project({
    "jobs/one.ts": jobs("One"),
    "jobs/deep/two.mts": jobs("Two"),
    "jobs/index.ts": 'export * from "./one.ts"; export { One as default } from "./one.ts";',
    "jobs/one.test.ts": trap,
    "jobs/one.spec.js": trap,
    "jobs/types.d.ts": trap,
    "jobs/notes.md": trap,
    "jobs/__tests__/helper.ts": trap,
    "jobs/node_modules/library/index.js": trap,
    "my (app)/[id] 任务/three.ts": jobs("Three"),
    "named.test.ts": jobs("Named"),
    "empty/notes.md": "",
    "broken/bad.ts": 'throw new Error("no database");',
  });
  symlinkSync(join(folder, "jobs"), join(folder, "link"));

  test.each([
    ["a folder, to any depth", "jobs", ["One.work", "Two.work"]],
    ["a glob", "jobs/*", ["One.work"]],
    ["a glob with braces", "./jobs/**/*.{ts,mts}", ["One.work", "Two.work"]],
    ["an absolute glob", join(folder, "jobs/deep/*.mts"), ["Two.work"]],
    ["paths that overlap", ["jobs", "jobs/one.ts", "link", "jobs/types.d.ts"], ["One.work", "Two.work"]],
    ["a file with brackets in its path", "my (app)/[id] 任务/three.ts", ["Three.work"]],
    ["a folder with parentheses in its name", "my (app)", ["Three.work"]],
    ["a glob under such folders", "my (app)/[id] 任务/*.ts", ["Three.work"]],
    ["a test file that is named outright", "named.test.ts", ["Named.work"]],
  ])("%s", (_, patterns, names) => {
    expect(scan(folder, patterns)).toEqual(names);
  });

  test.each(["missing.ts", "empty", "jobs/*.cjs", "jobs/one.ts/more"])(
    "%s matches nothing, and is an error",
    (path) => {
      expect(scan(folder, ["jobs", path])).toBe(`No TypeScript or JavaScript file matches "${path}".`);
    },
  );

  test.each([[[]], [""], [null]])("%j is refused", (patterns) => {
    expect(scan(folder, patterns)).toMatch(/^scan takes a file, a folder or a glob/);
  });

  test("a file that throws is named", () => {
    expect(scan(folder, "broken")).toMatch(/^Cannot load .*bad\.ts: no database$/);
  });
});

describe.each([
  { experimentalDecorators: false, target: "es2022" },
  { experimentalDecorators: false, target: "es2017" },
  { experimentalDecorators: true, target: "es2022" },
])("compiled by tsc with %j", (mode) => {
  const wrap = "function (this: unknown, ...args: unknown[]) { return method.apply(this, args); }";
  const logged = mode.experimentalDecorators
    ? `(_: object, __: string, descriptor: PropertyDescriptor) => {
        const method = descriptor.value;
        descriptor.value = ${wrap};
      }`
    : `(method: Function, _: unknown): any => ${wrap}`;
  const source = `
    import { type Run, Scheduled } from "springtick";
    const logged = ${logged};
    const Nightly = () => Scheduled({ cron: "0 0 2 * * *", retry: 3 });

    class Base {
      @Nightly() @Nightly() replaced() {}
      @Nightly() kept() {}
    }
    export class Heir extends Base {
      @Nightly() replaced() {}
      kept() {}
      @Nightly() @logged @Scheduled("@daily") private async twice(run: Run<{ id: number }>) { return run.data.id; }
      @logged @Nightly() static sweep(run?: Run) {}
    }
    export class Wrapped {
      @logged @Nightly() async work() { return "scheduled"; }
    }
    export class Lookalike {
      constructor() { throw new Error("A class with no tasks was constructed."); }
      @logged async work() { return "not scheduled"; }
    }

    export function typeErrors() {
      class Wrong {
        // @ts-expect-error
        @Nightly() takesText(text: string) {}
        // @ts-expect-error
        @Nightly() takesMore(run: Run, more: number) {}
        // @ts-expect-error
        @Nightly() field = () => {};
        // @ts-expect-error
        @Scheduled bare() {}
        // @ts-expect-error
        @Scheduled({ fixedRat: 1 }) misspelt() {}
      }
    }`;

  test("the types hold, and the tasks are found from the same copy of the package and from the other", () => {
    const tools = join(import.meta.dirname, "../node_modules");
    const compilerOptions = {
      ...mode,
      module: "nodenext",
      strict: true,
      skipLibCheck: true,
      outDir: "out",
      types: ["node"],
      typeRoots: [join(tools, "@types")],
    };
    const folder = project({
      "tsconfig.json": JSON.stringify({ compilerOptions }),
      "jobs.mts": source,
      "jobs.cts": source,
    });
    expect(spawnSync(join(tools, ".bin/tsc"), { cwd: folder, encoding: "utf8" })).toMatchObject({
      stdout: "",
      status: 0,
    });

    const names = ["Heir.kept", "Heir.replaced", "Heir.sweep", "Heir.twice", "Heir.twice#2", "Wrapped.work"];
    expect(scan(folder, "out/jobs.mjs")).toEqual(names);
    // This one requires the CommonJS copy, while the scheduler comes from the ES module.
    expect(scan(folder, "out/jobs.cjs")).toEqual(names);
  });
});

test("a #private method is refused", () => {
  const folder = project({ "jobs.ts": jobs("Jobs").replace("work", "#work") });
  expect(scan(folder, "jobs.ts")).toContain('@Scheduled cannot go on the private method "#work"');
});

test("a base with standard decorators can have a subclass with experimental ones", () => {
  const folder = project({
    "base.mts": jobs("Base").replace("@Scheduled", '@Scheduled("@hourly") @Scheduled'),
    "heir.mts": `
      import { Scheduled } from "springtick";
      import { Base } from "./base.mts";
      export class Heir extends Base { work() {} }
      Scheduled("@weekly")(Heir.prototype, "work", Object.getOwnPropertyDescriptor(Heir.prototype, "work"));`,
  });
  expect(scan(folder, "*.mts")).toEqual(["Heir.work"]);
});
