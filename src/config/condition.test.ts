import { expect, test } from "vitest";
import { load } from "./fixtures/files.ts";
import { matchesCondition } from "./index.ts";

test.each([
  ["flag: true", {}, true],
  ["flag: FALSE", {}, false],
  ["flag: anything", {}, true],
  ["flag:", {}, true],
  ["flag: off", {}, false],
  ["flag: yes", { havingValue: "true" }, true],
  ["flag: Redis", { havingValue: "redis" }, true],
  ["flag: true", { havingValue: "redis", matchIfMissing: true }, false],
  ["flag: false", { havingValue: false }, true],
  ["flag: ${absent:false}", { havingValue: "" }, false],
  ["other: true", {}, false],
  ["other: true", { havingValue: "x", matchIfMissing: true }, true],
  ["flag: true", { name: ["flag", "other"] }, false],
])("%s with %j matches: %s", async (yaml, condition, expected) => {
  expect(matchesCondition(await load("a.yml", yaml), { name: "flag", ...condition })).toBe(expected);
});
