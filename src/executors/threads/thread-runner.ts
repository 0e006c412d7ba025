import { serialize } from "node:v8";
import { type MessagePort, receiveMessageOnPort } from "node:worker_threads";
import { isThenable } from "../../async/maybe.ts";
import { threadState } from "../current-task.ts";
import type { Callable } from "../local-runner.ts";
import { loadTarget } from "./load-target.ts";
import { cloneFailure, pack, unpack } from "./packed-error.ts";
import { type Batch, type FromThread, GATED, type ToThread, WATCHED, type WorkerData } from "./protocol.ts";
import { SharedMemory } from "./shared-memory.ts";
import { createThreadContext, type ThreadContext } from "./thread-context.ts";
import type { Target } from "./thread-task.ts";

interface Definition {
  readonly target: Target;
  callable?: Callable;
}

/** The thread's side of a pool: it claims the tasks that it is sent, and runs them one at a time. */
export class ThreadRunner {
  readonly #name: string;
  readonly #port: MessagePort;
  readonly #memory: SharedMemory;
  readonly #definitions: Definition[] = [];
  readonly #inbox: Batch[] = [];
  #working = false;
  #abortsSeen = 0;

  // The task that is running.
  #ticket: number | undefined;
  #flags = 0;
  #context: ThreadContext | undefined;
  #openGate: ((run: boolean) => void) | undefined;

  constructor({ name, port, memory }: WorkerData) {
    this.#name = name;
    this.#port = port;
    this.#memory = new SharedMemory(memory);
  }

  listen(): void {
    const state = threadState();
    state.isPoolThread = true;
    state.context = () => (this.#ticket === undefined ? undefined : this.#currentContext().context);
    this.#port.on("message", (message) => this.#receive(message));
    this.#port.on("messageerror", (error) => {
      throw error;
    });
    this.#post({ type: "ready" });
  }

  #receive(message: ToThread): void {
    if (Array.isArray(message)) {
      this.#inbox.push(message);
      if (!this.#working) this.#work();
    } else if (message.type === "define") {
      this.#definitions.push({ target: message.target });
    } else if (message.type === "ping") {
      this.#post({ type: "ready" });
    } else if (message.ticket === this.#ticket) {
      if (message.type === "abort") this.#currentContext().abort(unpack(message.reason));
      this.#openGate?.(message.type === "proceed" && message.run);
    }
  }

  /** A loaded, synchronous task goes through here without a promise or a turn of the event loop. */
  async #work(): Promise<void> {
    this.#working = true;
    for (let batch = this.#inbox.shift(); batch; batch = this.#inbox.shift()) {
      for (let at = 1, ticket = batch[0] as number; at < batch.length; ticket = (ticket + 1) | 0) {
        const definition = this.#definitions[batch[at] as number] as Definition;
        const flags = batch[at + 1] as number;
        const argsAt = at + 3;
        at = argsAt + (batch[at + 2] as number);
        // Tickets are voided from some point to the end, so the rest of the batch is void too.
        if (!this.#memory.claim(ticket)) break;

        this.#ticket = ticket;
        this.#flags = flags;
        let succeeded = true;
        let outcome: unknown;
        try {
          const { callable } = definition;
          const args = batch.slice(argsAt, at);
          outcome = callable && flags === 0 ? callable(...args) : this.#prepareAndCall(definition, args);
          if (isThenable(outcome)) outcome = await outcome;
        } catch (error) {
          succeeded = false;
          outcome = error;
        }
        if (process.stdout.writableLength + process.stderr.writableLength > 0) await flushOutput();
        this.#ticket = this.#context = this.#openGate = undefined;
        this.#report(succeeded, outcome);
      }
    }
    this.#working = false;
  }

  async #prepareAndCall(definition: Definition, args: unknown[]): Promise<unknown> {
    definition.callable ??= await this.#import(definition.target);
    const { callable } = definition;
    this.#pollAborts();
    this.#context?.context.signal.throwIfAborted();
    if (this.#flags & WATCHED) this.#post({ type: "started" });
    if (this.#flags & GATED) {
      const run = await new Promise<boolean>((resolve) => {
        this.#openGate = resolve;
      });
      if (!run) return undefined;
    }
    return callable(...args);
  }

  async #import(target: Target): Promise<Callable> {
    this.#post({ type: "importing" });
    threadState().importing = true;
    try {
      return await loadTarget(target);
    } finally {
      threadState().importing = false;
      this.#post({ type: "imported" });
    }
  }

  #report(succeeded: boolean, outcome: unknown): void {
    if (succeeded && this.#flags === 0 && this.#memory.write(outcome)) {
      if (this.#memory.ringBell()) this.#post(null);
      return;
    }
    this.#memory.writePosted();
    try {
      this.#post(succeeded ? { type: "result", value: outcome } : { type: "error", error: pack(outcome) });
    } catch (cause) {
      this.#post({ type: "error", error: pack(cloneFailure("The task's result", cause)) });
    }
  }

  #currentContext(): ThreadContext {
    const ticket = this.#ticket;
    const postMessage = (value: unknown) => {
      if (ticket !== this.#ticket || !(this.#flags & WATCHED)) return;
      const bytes = serialize(value);
      this.#memory.reserveMessage();
      this.#post({ type: "message", bytes });
    };
    this.#context ??= createThreadContext(this.#name, postMessage, () => this.#pollAborts());
    return this.#context;
  }

  #pollAborts(): void {
    const { aborts } = this.#memory;
    if (aborts === this.#abortsSeen || !this.#working) return;
    this.#abortsSeen = aborts;
    for (let next = receiveMessageOnPort(this.#port); next; next = receiveMessageOnPort(this.#port)) {
      this.#receive(next.message);
    }
  }

  #post(message: FromThread): void {
    this.#port.postMessage(message);
  }
}

/** A thread's output goes through the main thread, which may exit as soon as it has the task's result. */
function flushOutput(): Promise<unknown> {
  const pending = [process.stdout, process.stderr].filter((stream) => stream.writableLength > 0);
  return Promise.all(pending.map((stream) => new Promise((resolve) => stream.write("", resolve))));
}
