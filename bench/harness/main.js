// `npm run bench -- [suite…]` runs the suites that are named, or all. A suite is a folder with a `suite.js`.

import { existsSync, readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { printTable } from "./table.js";
import { runTrial } from "./trial.js";

const root = new URL("..", import.meta.url);
const suiteFile = (name) => new URL(`${name}/suite.js`, root);
const known = readdirSync(root).filter((name) => existsSync(suiteFile(name)));
const asked = process.argv.slice(2);

const unknown = asked.find((name) => !known.includes(name));
if (unknown !== undefined) refuse(`There is no suite "${unknown}"; the suites are ${known.join(", ")}.`);
if (Number.parseInt(process.versions.node, 10) < 22) {
  refuse(`Some peers need Node 22, and this is ${process.version}. Use "npm run bench", with install scripts allowed.`);
}

const rows = [];
for (const name of asked.length > 0 ? asked : known) {
  const { default: trials } = await import(suiteFile(name));
  for (const trial of trials) rows.push(...(await runTrial(trial)));
}
console.log(`Node ${process.version}, ${process.platform} ${process.arch}, ${availableParallelism()} cores`);
printTable(rows);

function refuse(message) {
  console.error(message);
  process.exit(1);
}
