import { existsSync, readFileSync } from "node:fs";
import type { Exports } from "./load-module.ts";

/** An export that is a class, or an instance of it. */
interface Export {
  /** A `file:` URL. */
  readonly module: string;
  readonly name: string;
}

// On the global object, since the copy of the package that scans may not be the one that decorates.
const EXPORTS = Symbol.for("springtick.exports.v1");

function exportsByClass(): WeakMap<object, Export> {
  const shared = globalThis as { [EXPORTS]?: WeakMap<object, Export> };
  shared[EXPORTS] ??= new WeakMap();
  return shared[EXPORTS];
}

/** Remembers where a thread can find the classes that a module exports, or exports instances of. */
export function noteExports(module: string, exports: Exports): void {
  const known = exportsByClass();
  const entries = Object.entries(exports);
  const ofInstances = entries.map(([name, value]) => [name, Object.getPrototypeOf(value ?? {})?.constructor] as const);
  for (const [name, type] of [...entries, ...ofInstances]) {
    if (typeof type === "function" && !known.has(type)) known.set(type, { module, name });
  }
}

/** Where a class was first seen by `noteExports`. */
export function exportOf(type: object): Export | undefined {
  return exportsByClass().get(type);
}

/**
 * Whether a file may export a class or an instance of it. A module that is still being evaluated cannot be asked, so
 * this goes by its text and errs towards yes. A thread that then finds no such export says so.
 */
export function mayExport(module: string, className: string): boolean {
  const file = new URL(module);
  const source = existsSync(file) ? readFileSync(file, "utf8") : "";
  const declared = [...source.matchAll(/\bclass\s+([\w$]+)|\b([\w$]+)\s*=\s*class\b/g)].map(([, a, b]) => a ?? b);
  // A minifier that keeps names has it only in a string.
  if (!declared.includes(className)) return source.includes(className);

  const assignments = [...source.matchAll(/\b([\w$]+)(?::\s*[\w$]+)?\s*=\s*(?:new\s+)?([\w$]+)/g)];
  const names = [className, ...assignments.flatMap(([, name, value]) => (name && value === className ? [name] : []))];
  return (source.match(/exports?\b[^;]*/g) ?? []).some((statement) => names.some((name) => statement.includes(name)));
}
