/** Awaits what a handler returned. While it does, its name is in the async stack trace of all that the handler awaits. */
export async function awaitHandler(
  result: PromiseLike<unknown>,
  onEnd: (threw: boolean, result: unknown) => void,
): Promise<void> {
  let threw = false;
  let value: unknown;
  try {
    value = await result;
  } catch (error) {
    threw = true;
    value = error;
  }
  onEnd(threw, value);
}

/**
 * Whether a handler is waiting for the code that calls this. `AsyncLocalStorage` could tell too, but before Node 24 it
 * slows down every promise in the process, and this is needed only by `stop()`.
 */
export function awaitedByHandler(): boolean {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = Infinity;
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return stack?.includes(`at async ${awaitHandler.name} `) ?? false;
}
