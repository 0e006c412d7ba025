import { type Comment, type Node, type Pair, parseLines } from "dot-properties";
import { type Entry, Layer } from "../layer.ts";

const SEPARATOR = /^[#!]---\s*$/;
const UNESCAPED_BLANK_AT_END = /[^\\][ \t\f]$/;

/** Reads Java's .properties format, with Spring Boot's `#---` between documents. */
export function parse(text: string, origin: string): Layer[] {
  const lines = parseLines(text, true);
  let entries: Entry[] = [];
  const documents = [entries];
  for (const [index, line] of lines.entries()) {
    if (isPair(line)) {
      // Java keeps blanks after a value. Nobody sees them in an editor, so here only escaped ones count.
      const padded = UNESCAPED_BLANK_AT_END.test(text.slice(line.range[2], line.range[3]));
      entries.push({ name: line.key, text: padded ? line.value.trimEnd() : line.value, origin });
    } else if (SEPARATOR.test(commentOf(line)) && (text[line.range[0] - 1] ?? "\n") === "\n") {
      // Next to a comment of its own kind, the line is a part of that comment.
      const neighbours = [lines[index - 1], lines[index + 1]];
      if (neighbours.some((other) => commentOf(other)[0] === commentOf(line)[0])) continue;
      entries = [];
      documents.push(entries);
    }
  }
  return documents.map((document) => new Layer(document));
}

function isPair(line: Node): line is Required<Pair> {
  return line.type === "PAIR";
}

function commentOf(line: Node | undefined): string {
  return line?.type === "COMMENT" ? (line as Comment).comment : "";
}
