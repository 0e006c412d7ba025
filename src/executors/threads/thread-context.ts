import type { TaskContext } from "../current-task.ts";

/** A task's context on a pool thread, and the means to abort its signal. */
export interface ThreadContext {
  readonly context: TaskContext;
  abort(reason: unknown): void;
}

/** `poll` looks for an abort that has been sent but not yet received. */
export function createThreadContext(
  threadName: string,
  postMessage: (message: unknown) => void,
  poll: () => void,
): ThreadContext {
  let controller: AbortController | undefined;
  const lazyController = () => {
    controller ??= pollingController(poll);
    return controller;
  };
  return {
    context: {
      threadName,
      postMessage,
      get signal() {
        return lazyController().signal;
      },
    },
    abort: (reason) => lazyController().abort(reason),
  };
}

/** A busy loop never lets its thread receive a message, so asking the signal goes and looks. */
function pollingController(poll: () => void): AbortController {
  const controller = new AbortController();
  const { signal } = controller;
  Object.defineProperties(signal, {
    aborted: {
      get() {
        poll();
        return Reflect.get(AbortSignal.prototype, "aborted", signal);
      },
    },
    throwIfAborted: {
      value() {
        if (signal.aborted) throw signal.reason;
      },
    },
  });
  return controller;
}
