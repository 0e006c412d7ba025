import { styleText } from "node:util";

export type Style = "bold" | "dim" | "green" | "red" | "yellow";

// `hasColors` obeys NO_COLOR and TERM=dumb.
const coloured = process.stdout.isTTY && process.stdout.hasColors();

/** Text in a style, if standard output is a terminal that shows it. */
export function styled(style: Style, text: string): string {
  return coloured ? styleText(style, text) : text;
}
