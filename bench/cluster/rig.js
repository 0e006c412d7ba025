import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { OURS } from "../harness/trial.js";
import { postgres, redis, sqlite } from "./places.js";

export const STORES = ["postgres", "sqlite"];

const PLACES = { postgres, redis, sqlite };
const PLACE_OF_PEER = { bullmq: "redis", "pg-boss": "postgres", "graphile-worker": "postgres" };

/** A contender on a place of its own, with a client and worker processes. */
export class Rig {
  #workers = [];

  /** Gives what `use` does, and leaves nothing behind. */
  static async with(library, kind, use, settings) {
    const rig = new Rig(library, kind, await PLACES[kind](settings));
    try {
      return await use(rig);
    } finally {
      await Promise.all(rig.#workers.map((worker) => worker.kill()));
      await rig.place.dispose();
    }
  }

  constructor(library, kind, place) {
    this.library = library;
    this.kind = kind;
    this.place = place;
  }

  async asClient(use) {
    const { open } = await import(`./contenders/${this.library}.js`);
    const client = await open(this.place.url);
    try {
      return await use(client);
    } finally {
      await client.close();
    }
  }

  /** They are connected, and wait to be told to work. */
  workers(count) {
    const workers = Array.from({ length: count }, () => new Worker());
    this.#workers.push(...workers);
    return askAll(workers, "open", { library: this.library, url: this.place.url }).then(() => workers);
  }
}

class Worker {
  #process = fork(new URL("worker.js", import.meta.url), { serialization: "advanced" });
  #exited = once(this.#process, "exit");

  /** One question at a time. */
  async ask(command, input = {}) {
    this.#process.send({ command, input });
    const [answer] = await Promise.race([once(this.#process, "message"), this.#exited.then(() => [])]);
    if (answer === undefined) throw new Error(`A worker died during "${command}".`);
    return answer.result;
  }

  kill() {
    this.#process.kill("SIGKILL");
    return this.#exited;
  }
}

export const askAll = (workers, command, input) => Promise.all(workers.map((worker) => worker.ask(command, input)));

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export async function untilDelivered(workers, count) {
  while (sum(await askAll(workers, "count")) < count) await sleep(50);
}

/** Stops the workers, and calls `visit(task, slot, time)` for each delivery. Gives their CPU time for one, in µs. */
export async function finish(workers, visit) {
  const reports = await askAll(workers, "finish");
  for (const { deliveries } of reports) {
    for (let at = 0; at < deliveries.length; at += 3) visit(deliveries[at], deliveries[at + 1], deliveries[at + 2]);
  }
  return sum(reports.map(({ cpu }) => cpu)) / sum(reports.map(({ deliveries }) => deliveries.length / 3));
}

/**
 * Measures ours on each store, or a peer on its own server. Each figure comes back as `<store>.<name>`, and a peer's
 * stands against both stores. With `together`, for work that only waits, the stores are measured at the same time.
 */
export async function onEachStore(contender, use, { together = false } = {}) {
  const results = [];
  if (contender === OURS) {
    for (const store of STORES) {
      results.push(Rig.with(OURS, store, use));
      if (!together) await results.at(-1);
    }
  } else {
    const result = Rig.with(contender, PLACE_OF_PEER[contender], use);
    results.push(...STORES.map(() => result));
  }
  return byStore(await Promise.all(results));
}

/** Joins the figures of the stores, which are in the order of `STORES`. */
export function byStore(results) {
  const named = (figures, index) => Object.entries(figures).map(([name, value]) => [`${STORES[index]}.${name}`, value]);
  return Object.fromEntries(results.flatMap(named));
}
