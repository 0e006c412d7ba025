import { execFileSync } from "node:child_process";
import { expect, it } from "vitest";
import { project } from "./support/project.ts";

it("loads springtick/cron by require with no Node built-in, and so without the rest of the package", () => {
  const cwd = project({
    "main.cjs": `
      const Module = require("node:module");
      const builtIns = [];
      const load = Module.prototype.require;
      Module.prototype.require = function (name) {
        if (Module.isBuiltin(name)) builtIns.push(name);
        return load.call(this, name);
      };
      const { CronExpression } = require("springtick/cron");
      console.log(JSON.stringify({ builtIns, next: CronExpression.parse("@daily", { zone: "UTC" }).next(0) }));
    `,
  });
  const output = execFileSync(process.execPath, ["main.cjs"], { cwd, encoding: "utf8" });
  expect(JSON.parse(output)).toEqual({ builtIns: [], next: "1970-01-02T00:00:00.000Z" });
});
