import Table from "cli-table3";
import { OURS } from "./trial.js";

const digits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

export function printTable(rows) {
  const table = new Table({
    head: ["Work", "Ours", "Best peer", "Times better", "Target", "Every peer"],
    style: { head: [], border: [] },
  });
  table.push(...rows.map(cellsOf));
  console.log(table.toString());
}

function cellsOf({ work, unit, better, target, limit, figures }) {
  const advantage = (figure, other) => (better === "higher" ? figure / other : other / figure);
  const show = (figure) => (typeof figure === "number" ? `${digits.format(figure)} ${unit}` : figure);
  const ours = figures.get(OURS);
  const peers = [...figures].filter(([contender]) => contender !== OURS);
  const [best] = peers
    .filter(([, figure]) => typeof figure === "number")
    .sort(([, a], [, b]) => (better === "higher" ? b - a : a - b));
  const ratio = best === undefined ? Number.NaN : advantage(ours, best[1]);

  let goal = "";
  if (target !== undefined) goal = `${target}x: ${verdict(ratio, target)}`;
  if (limit !== undefined) {
    goal = `${better === "higher" ? "over" : "under"} ${show(limit)}: ${verdict(advantage(ours, limit), 1)}`;
  }
  return [
    work,
    show(ours),
    best?.[0] ?? "",
    Number.isNaN(ratio) ? "" : `${digits.format(ratio)}x`,
    goal,
    peers.map(([peer, figure]) => `${peer} ${show(figure)}`).join("\n"),
  ];
}

function verdict(ratio, needed) {
  if (Number.isNaN(ratio)) return "not measured";
  return ratio >= needed ? "met" : "MISSED";
}
