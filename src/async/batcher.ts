import type { MaybePromise } from "./maybe.ts";

/** Does one batch at a time. Items that come while a batch is under way form the next, in order. */
export class Batcher<T> {
  readonly #process: (items: T[]) => MaybePromise<void>;
  readonly #gathers: boolean;
  #current: Promise<void> | undefined;
  #next: { readonly items: T[]; readonly done: Promise<void> } | undefined;

  /** With `gathers`, a batch starts in a microtask, so that the first item of a burst does not travel alone. */
  constructor(process: (items: T[]) => MaybePromise<void>, gathers: boolean) {
    this.#gathers = gathers;
    this.#process = process;
  }

  /** Settles when every item that has been added so far is done; `undefined` if they are. */
  get pending(): Promise<void> | undefined {
    return this.#next?.done ?? this.#current;
  }

  add(items: T[]): MaybePromise<void> {
    if (this.#next === undefined) {
      if (this.#current === undefined && !this.#gathers) return this.#start(items);
      const waiting: T[] = [];
      const start = (): MaybePromise<void> => {
        this.#next = undefined;
        return this.#start(waiting);
      };
      this.#next = { items: waiting, done: (this.#current ?? Promise.resolve()).then(start, start) };
    }
    for (const item of items) this.#next.items.push(item);
    return this.#next.done;
  }

  /** For the batch that is under way: leaves some of its items to the next, ahead of those that wait for it. */
  addFirst(items: T[]): MaybePromise<void> {
    const done = this.add([]);
    this.#next?.items.unshift(...items);
    return done;
  }

  #start(items: T[]): MaybePromise<void> {
    const done = this.#process(items);
    if (done === undefined) return;
    this.#current = done.finally(() => {
      this.#current = undefined;
    });
    return this.#current;
  }
}
