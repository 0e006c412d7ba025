import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { show } from "../validation/options.ts";

const SOURCE = /\.([cm]?[jt]s|[jt]sx)$/;
const DECLARATIONS = /\.d\.[cm]?ts$/;
const SKIPPED = ["**/node_modules/**", "**/__tests__/**", "**/__mocks__/**", "**/*.{test,spec,e2e-spec}.*"];

/** The real paths of the modules that files, folders and globs name, each once. Throws if a pattern names none. */
export async function findFiles(patterns: readonly string[]): Promise<string[]> {
  const files = new Set<string>();
  for (const pattern of patterns) {
    const matches = await expand(resolve(pattern));
    if (matches.length === 0) throw new Error(`No TypeScript or JavaScript file matches ${show(pattern)}.`);
    for (const file of matches) if (!DECLARATIONS.test(file)) files.add(realpathSync(file));
  }
  return [...files];
}

async function expand(pattern: string): Promise<string[]> {
  // The part that exists is taken as it is, so that a folder named `(jobs)` or `[id]` is not read as a glob.
  let base = pattern;
  while (!existsSync(base) && base !== dirname(base)) base = dirname(base);
  if (!statSync(base).isDirectory()) return base === pattern ? [pattern] : [];

  const { glob } = await import("tinyglobby");
  const rest = relative(base, pattern).replaceAll(sep, "/") || "**";
  const matches = await glob(rest, { cwd: base, absolute: true, ignore: SKIPPED });
  return matches.filter((file) => SOURCE.test(file) && !DECLARATIONS.test(file)).sort();
}
