import { setImmediate } from "node:timers";

export type Report = (error: unknown) => void;
type Settle = (outcome: unknown) => void;

const { then } = Promise.prototype;
const ignore = (): void => {};

/** A promise that knows whether anybody waits for it. A failure that nobody waits for is reported, and is not fatal. */
export class WatchedPromise<T> extends Promise<T> {
  #awaited = false;
  #failed = false;
  readonly #report: Report;

  /** `start` is given the means to settle the promise. If it throws, the promise rejects. */
  constructor(report: Report, start: (resolve: Settle, reject: Settle) => void) {
    let resolve!: Settle;
    let reject!: Settle;
    super((onValue, onError) => {
      resolve = onValue as Settle;
      reject = onError;
    });
    this.#report = report;
    const fail = (error: unknown): void => {
      reject(error);
      this.#reportUnlessAwaited(error);
    };
    try {
      start(resolve, fail);
    } catch (error) {
      fail(error);
    }
  }

  /** Calls a function now, and watches what it gives. */
  static of<T>(report: Report, call: () => T): Promise<Awaited<T>> {
    return new WatchedPromise(report, (resolve, reject) => Promise.resolve(call()).then(resolve, reject));
  }

  // biome-ignore lint/suspicious/noThenProperty: it is a promise.
  override then<A = T, B = never>(
    onValue?: ((value: T) => A | PromiseLike<A>) | null,
    onError?: ((error: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    const next = super.then(onValue, onError);
    return onError ? next : WatchedPromise.of(this.#report, () => next);
  }

  override finally(onEnd?: (() => void) | null): Promise<T> {
    return WatchedPromise.of(this.#report, () => super.finally(onEnd));
  }

  #reportUnlessAwaited(error: unknown): void {
    if (this.#failed) return;
    this.#failed = true;
    const awaited = this.#awaited;
    then.call(this, undefined, ignore);
    this.#awaited = awaited;
    // As with Node's unhandled rejections, a handler that is added in the same turn of the event loop is in time.
    if (!awaited) setImmediate(() => this.#awaited || this.#report(error));
  }

  static {
    // `await`, `then` and the combinators all read `constructor`. Answering `Promise` spares `await` the two further
    // promises that it makes for any other thenable.
    Object.defineProperty(WatchedPromise.prototype, "constructor", {
      get(this: object) {
        if (#awaited in this) this.#awaited = true;
        return Promise;
      },
    });
  }
}
