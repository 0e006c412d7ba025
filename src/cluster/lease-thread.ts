import { once } from "node:events";
import type { Worker } from "node:worker_threads";
import { findBeside, startWorker } from "../executors/threads/spawn.ts";
import type { Reopening } from "../stores/durable-store.ts";
import type { LeaseOrder } from "./lease-worker.ts";

/** The main thread's end of the thread that renews leases. */
export class LeaseThread {
  readonly #worker: Worker;
  #alive = true;

  /** Rejects, with the reason, if no thread can open the store. */
  static async start(reopening: Reopening | undefined): Promise<LeaseThread> {
    if (reopening === undefined) throw new Error("the store was made from something that a thread cannot be given");
    const file = findBeside("springtick-lease.mjs");
    if (file === undefined) throw new Error("springtick has been bundled");
    const worker = startWorker(file, { name: "springtick-lease", workerData: reopening });
    const thread = new LeaseThread(worker);
    await once(worker, "message");
    worker.unref();
    return thread;
  }

  private constructor(worker: Worker) {
    this.#worker = worker;
    const ended = (): void => {
      this.#alive = false;
    };
    worker.on("error", ended).on("exit", ended);
  }

  get alive(): boolean {
    return this.#alive;
  }

  /** Has it renew this lease, in place of any other. */
  keep(order: LeaseOrder): void {
    this.#worker.postMessage(order);
  }

  async stop(): Promise<void> {
    if (!this.#alive) return;
    this.#worker.ref();
    // Ending a thread by force inside a native driver can take the process down, so it is asked first.
    const force = setTimeout(() => this.#worker.terminate(), 1000);
    this.#worker.postMessage("stop");
    await new Promise((resolve) => this.#worker.once("exit", resolve));
    clearTimeout(force);
  }
}
