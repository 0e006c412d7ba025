import { fileURLToPath } from "node:url";
import { runInNewContext } from "node:vm";
import { build } from "vite";
import { expect, it } from "vitest";

it("runs where there is nothing of Node, as in a browser", async () => {
  const entry = fileURLToPath(new URL("index.ts", import.meta.url));
  const [{ output }] = await build({
    configFile: false,
    logLevel: "silent",
    build: { write: false, lib: { entry, name: "cron", formats: ["iife"] }, rollupOptions: { external: [/^node:/] } },
  });
  const [{ code, imports }] = output;
  expect(imports).toEqual([]);
  const use = 'cron.CronExpression.parse("0 10 * * *", { zone: "Asia/Tokyo" }).nextTime(0)';
  expect(runInNewContext(`${code}; cron.CronExpression.parse("@daily"); ${use}`)).toBe(3_600_000);
});
