/** What a running task can learn from its executor. */
export interface TaskContext {
  /** Aborts at the submitter's signal, the timeout or `shutdownNow()`. On a thread, a busy loop can poll it. */
  readonly signal: AbortSignal;
  /** The pool thread's name; `undefined` on the event loop. */
  readonly threadName: string | undefined;
  /** Hands a value to the submitter's `onMessage`. It arrives even if the task never returns. */
  postMessage(message: unknown): void;
}

interface ThreadState {
  isPoolThread: boolean;
  /** A pool thread is importing a task's module. */
  importing: boolean;
  /** Gives the running task's context, which is made only if it is asked for. */
  context: (() => TaskContext | undefined) | undefined;
}

const STATE: unique symbol = Symbol.for("springtick.thread");

/** This thread's state. It is on the global object, since a user's module may load another copy of the package. */
export function threadState(): ThreadState {
  const shared = globalThis as { [STATE]?: ThreadState };
  shared[STATE] ??= { isPoolThread: false, importing: false, context: undefined };
  return shared[STATE];
}

/** Whether this code runs on a thread of a `ThreadPoolTaskExecutor`. */
export function isPoolThread(): boolean {
  return threadState().isPoolThread;
}

/** The context of the task that is running, if any. On the event loop, call it before the task's first `await`. */
export function currentTask(): TaskContext | undefined {
  return threadState().context?.();
}
