import type { CronField } from "./fields.ts";

export const MAX_LENGTH = 1000;

/** A stretch of an expression's text: from `start` up to `end`. */
export interface Place {
  readonly start: number;
  readonly end: number;
}

// Whatever would break the line, or act on a terminal rather than show on it.
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;
const BRAND = Symbol.for("springtick.CronSyntaxError");

/**
 * A cron expression cannot be read. The message says why, and points at the place:
 *
 * ```text
 * cron "0 0 25 * * *" has hour 25; hours are 0-23.
 *   0 0 25 * * *
 *       ^^
 * ```
 */
export class CronSyntaxError extends SyntaxError {
  override name = "CronSyntaxError";
  /** The text that was given. */
  readonly expression: string;
  /** The field to blame, or `null` if the fault is in the whole. */
  readonly field: CronField | null;
  /** The index in `expression` at which the fault begins. */
  readonly position: number;

  /** `problem` goes on from `cron "…"`, as in "has hour 25; hours are 0-23". */
  constructor(expression: string, field: CronField | null, place: Place, problem: string) {
    super(describe(expression, place, printable(problem)));
    this.expression = expression;
    this.field = field;
    this.position = place.start;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** Recognises errors from the ES module and from the CommonJS copy of the package alike. */
  static override [Symbol.hasInstance](value: unknown): boolean {
    return typeof value === "object" && value !== null && BRAND in value;
  }
}

function describe(expression: string, { start, end }: Place, problem: string): string {
  if (expression.length > MAX_LENGTH) return `cron "${printable(expression.slice(0, 40))}…" ${problem}.`;
  const line = printable(expression);
  const summary = `cron "${line}" ${problem}.`;
  return line.trim() === ""
    ? summary
    : `${summary}\n  ${line}\n  ${" ".repeat(start)}${"^".repeat(Math.max(end - start, 1))}`;
}

/** Keeps the length, so that the carets stay under their place. */
function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) => (/\s/.test(character) ? " " : "\uFFFD".repeat(character.length)));
}
