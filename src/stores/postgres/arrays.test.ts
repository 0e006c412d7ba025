import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { hasPostgres } from "../../../test/support/postgres.js";
import { float8s, int4s, int8s, texts } from "./arrays.ts";
import { poolOn, useServer } from "./fixtures/server.ts";

describe.skipIf(!hasPostgres())("arrays in binary", () => {
  const using = useServer();
  const text = fc.oneof(fc.string(), fc.string({ unit: "binary" })).filter((item) => !item.includes("\0"));

  test.for([
    ["text", texts, fc.option(text)],
    ["int4", int4s, fc.integer()],
    ["int8", int8s, fc.maxSafeNat()],
    ["float8", float8s, fc.option(fc.double({ noNaN: true }))],
  ])("of %s reach the server as they were", async ([type, encode, item]) => {
    const pool = poolOn(using.url);
    const property = fc.asyncProperty(fc.array(item), async (items) => {
      const { rows } = await pool.query(`SELECT unnest($1::${type}[]) AS item`, [encode(items)]);
      expect(rows.map((row) => (type === "int8" ? Number(row.item) : row.item))).toEqual(items);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});
