import { newUid } from "./uid.ts";

// A node is written as "<id> <label>". The id is new for each lease; the label is the user's `node.id`, and may repeat.

export function newNode(label: string): string {
  // The dot ends the id, so that no id is the beginning of another.
  return `${newUid()}. ${label}`;
}

export function idOf(node: string): string {
  return node.slice(0, node.indexOf(" "));
}

export function labelOf(node: string): string {
  return node.slice(node.indexOf(" ") + 1);
}
