import widthOf from "fast-string-width";
import { styled } from "./style.ts";

/** A longer cell pushes the rest of its own row along, rather than widen every row. */
const WIDEST_COLUMN = 60;

/** Lays rows out under their headings, in columns aligned as a terminal shows them. */
export function table(headings: readonly string[], rows: readonly (readonly string[])[]): string {
  const all = [headings, ...rows];
  const widths = headings.map((_, column) => columnWidth(all.map((row) => row[column] ?? "")));
  const lines = all.map((row) => row.map((cell, column) => pad(cell, widths[column] ?? 0)).join("  "));
  return lines.map((line, index) => (index === 0 ? styled("bold", line.trimEnd()) : line.trimEnd())).join("\n");
}

export function columnWidth(cells: readonly string[]): number {
  return cells
    .map((cell) => widthOf(cell))
    .reduce((most, width) => (width > WIDEST_COLUMN ? most : Math.max(most, width)), 0);
}

export function pad(cell: string, width: number): string {
  return cell + " ".repeat(Math.max(0, width - widthOf(cell)));
}
