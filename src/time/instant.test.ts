import { expect, it } from "vitest";
import { parseInstant } from "./instant.ts";

const NINE = Date.UTC(2030, 0, 31, 9);

it.each([new Date(NINE), NINE, "2030-01-31T09:00Z", " 2030-01-31t09:00:00.000z ", "2030-01-31 17:00:00+0800"])(
  "reads %j",
  (instant) => expect(parseInstant(instant)).toBe(NINE),
);

it.each([
  "2030-01-31",
  "2030-01-31T09:00:00",
  "2030-02-30T09:00:00Z",
  "2030-13-01T09:00:00Z",
  "2030-01-31T25:00:00Z",
  "tomorrow",
  Infinity,
  9e15,
])("refuses %j", (instant) => expect(parseInstant(instant)).toBeNaN());
