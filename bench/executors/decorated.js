// The same tasks as `@Async` methods. Node cannot parse decorators, so they are applied as a compiler would.

import { Async, TaskScheduler, Threaded } from "../../dist/index.mjs";
import * as work from "./work.js";

export class Work {}

const methods = { ...work, promised: async (n) => work.tiny(n) };
for (const [name, value] of Object.entries(methods)) {
  Object.defineProperty(Work.prototype, name, { value, configurable: true });
  Object.defineProperty(Work.prototype, name, Async("bench")(Work.prototype, name, { value }));
}
Threaded(import.meta.url)(Work);

/** Gives a function that calls one method, which goes to this executor by name. */
export function throughAsync(executor, name) {
  const instance = new Work();
  new TaskScheduler({ executors: { bench: executor } }).register(instance);
  return (input) => instance[name](input);
}
