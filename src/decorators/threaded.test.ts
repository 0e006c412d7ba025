import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Async, Scheduled, TaskScheduler, Threaded } from "../index.ts";

const onThreads = { fixedRate: "1h", executor: "threads" };
const register = (target) => new TaskScheduler().register(target);

describe.each([
  ["@Scheduled", () => Scheduled(onThreads)],
  ["@Async", () => Async("threads")],
])("register refuses a class with %s on threads", (_, OnThreads) => {
  test("if its constructor takes parameters", () => {
    @Threaded(import.meta.url)
    class Jobs {
      constructor(database) {
        this.database = database;
      }
      @OnThreads() work() {}
    }
    expect(() => register(new Jobs({}))).toThrow(/Jobs.work.*constructor takes parameters.*run.offload/);
  });

  test("if its module is not known", () => {
    class Jobs {
      @OnThreads() work() {}
    }
    expect(() => register(new Jobs())).toThrow(/Jobs.work.*@Threaded\(import.meta.url\).*run.offload/);
  });
});

describe("the file that @Threaded names", () => {
  function registerFrom(source) {
    const folder = mkdtempSync(join(tmpdir(), "springtick-threaded-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, "jobs.ts"), source);
    @Threaded(join(folder, "jobs.ts"))
    class Jobs {
      @Scheduled(onThreads) work() {}
    }
    return register(new Jobs());
  }

  test.each([
    "export class Jobs {}",
    "export default @Threaded(import.meta.url) class Jobs {}",
    "class Jobs {}; export { Jobs as Other };",
    "class Jobs {}; export const jobs = new Jobs();",
    "class Jobs {}; const all: Jobs = new Jobs(); export default all;",
    "class Jobs {}; module.exports = { Jobs };",
    'var t = class { static { name(this, "Jobs") } }; export { t as a };',
  ])("is accepted: %s", (source) => {
    expect(registerFrom(source)).toHaveLength(1);
  });

  test.each(["class Jobs {}", "export const other = 1; var Jobs = class {};", "export class Parent {}"])(
    "is refused: %s",
    (source) => {
      expect(() => registerFrom(source)).toThrow(/jobs.ts does not export Jobs.*run.offload/);
    },
  );
});

test("@Threaded without a module, as import.meta.url is in a CommonJS bundle, says what to give", () => {
  expect(() => Threaded(undefined)).toThrow("__filename");
});
