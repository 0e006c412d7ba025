import { fork } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** How long a node gets to exit after it is asked to stop. It covers the store's own time limits. */
const STOP_LIMIT = 60_000;

/** The processes of the nodes. One that ends is replaced, until `disband()`. */
export class Fleet {
  #folder;
  #settings;
  #log;
  #nodes = new Set();
  #witnessFiles = [];
  #disbanded = false;
  /** Nodes that crashed or hung by themselves. */
  problems = [];

  constructor(folder, settings) {
    this.#folder = folder;
    this.#settings = settings;
    this.#log = openSync(join(folder, "nodes.log"), "a");
    // A frozen node cannot notice that this process has gone.
    process.once("exit", () => {
      for (const { child } of this.#nodes) child.kill("SIGKILL");
    });
  }

  /** The nodes that have started, and are not frozen or on their way out. */
  get healthy() {
    return [...this.#nodes].filter(({ state }) => state === "healthy");
  }

  add() {
    const id = `node-${this.#witnessFiles.length + 1}`;
    const witnessFile = join(this.#folder, `${id}.jsonl`);
    this.#witnessFiles.push(witnessFile);
    const child = fork(new URL("node.js", import.meta.url), {
      env: { ...process.env, CHAOS_NODE: JSON.stringify({ ...this.#settings, id, witnessFile }) },
      stdio: ["ignore", this.#log, this.#log, "ipc"],
      // In this process's group, a frozen node would be sent SIGHUP if the shell that started the run exited.
      detached: true,
    });
    const node = { id, child, state: "starting", exited: once(child, "exit") };
    this.#nodes.add(node);
    child.once("message", () => {
      if (node.state === "starting") node.state = "healthy";
    });
    child.once("exit", (code, signal) => {
      const expected = node.state === "killed" || (node.state === "stopping" && code === 0);
      if (!expected) this.problems.push(`${id} ended with ${signal ?? `code ${code}`} while ${node.state}`);
      this.#nodes.delete(node);
      if (!this.#disbanded) this.add();
    });
  }

  async kill(node) {
    node.state = "killed";
    node.child.kill("SIGKILL");
    await node.exited;
  }

  /** Gives the function that thaws it. */
  freeze(node) {
    node.state = "frozen";
    node.child.kill("SIGSTOP");
    return () => {
      node.state = "healthy";
      node.child.kill("SIGCONT");
    };
  }

  async stop(node, timeout) {
    node.state = "stopping";
    node.child.send({ timeout });
    const overdue = setTimeout(() => node.child.kill("SIGKILL"), timeout + STOP_LIMIT);
    await node.exited;
    clearTimeout(overdue);
  }

  async disband() {
    this.#disbanded = true;
    await Promise.all(
      [...this.#nodes].map((node) => (node.state === "healthy" ? this.stop(node, 10_000) : this.kill(node))),
    );
  }

  /** Every line that a handler has written, on any node there has been. */
  witnessed() {
    return this.#witnessFiles.flatMap((file) =>
      readFileSync(file, { encoding: "utf8", flag: "a+" })
        .split("\n")
        .slice(0, -1)
        .map((line) => JSON.parse(line)),
    );
  }
}
