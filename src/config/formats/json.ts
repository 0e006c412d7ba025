import { evaluate, parse as parseJson } from "@humanwhocodes/momoa";
import { loadError } from "../error.ts";
import { flatten } from "../flatten.ts";
import type { Layer } from "../layer.ts";

/** Reads JSON, with comments and trailing commas allowed. `JSON.parse` would not give the line of a mistake. */
export function parse(text: string, origin: string): Layer[] {
  let tree: unknown;
  try {
    tree = evaluate(parseJson(text, { mode: "jsonc", allowTrailingCommas: true }));
  } catch (error) {
    // Only the line is passed on, since the parser's message quotes the file.
    if (error instanceof RangeError) throw loadError(origin, "it is nested too deep");
    throw loadError(origin, "it is not valid JSON", (error as { line?: number }).line);
  }
  if (typeof tree !== "object" || tree === null || Array.isArray(tree)) {
    throw loadError(origin, "it must hold an object of keys and values");
  }
  return flatten([tree], origin);
}
