import { execFileSync } from "node:child_process";
import { percentile } from "../harness/measure.js";

const ROUNDS = 21;
// From here the package finds itself by its name, through its `exports`.
const cwd = new URL("../..", import.meta.url);

export function measure() {
  return {
    import: extraTime("module", 'import "springtick"'),
    require: extraTime("commonjs", 'require("springtick")'),
  };
}

/** Milliseconds that a process with this code takes beyond one with none. */
function extraTime(type, code) {
  const differences = Array.from({ length: ROUNDS }, () => processTime(type, code) - processTime(type, ";"));
  return percentile(differences, 0.5);
}

function processTime(type, code) {
  const start = performance.now();
  execFileSync(process.execPath, [`--input-type=${type}`, "--eval", code], { cwd });
  return performance.now() - start;
}
