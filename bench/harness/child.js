// One contender's process: it is sent what to measure, and answers with the figures.

import { once } from "node:events";

const [{ module, contender, input }] = await once(process, "message");
const { measure } = await import(module);
const figures = await measure(contender, input);
// A contender may have left timers or connections behind.
process.send(figures, () => process.exit());
