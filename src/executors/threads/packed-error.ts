import { inspect, types } from "node:util";

/**
 * A thrown value in a form that survives a structured clone, which by itself drops an error's fields and
 * any name but the built-in ones.
 */
export type Packed = { value: unknown } | { items: Packed[] } | PackedError;

interface PackedError {
  type: string;
  properties: [key: string, value: Packed, enumerable: boolean][];
  nonRetryable: boolean;
}

const BUILT_IN = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError, AggregateError];
/** These are often inherited or hidden, so the error's own keys would miss them. */
const STANDARD_KEYS = ["name", "message", "stack", "code", "cause", "errors"];
/** The mark of a `NonRetryableError`. Importing its module would make every thread load the cron parser. */
const NON_RETRYABLE = Symbol.for("springtick.nonRetryable");

const isError = (value: unknown): value is Error => value instanceof Error || types.isNativeError(value);

/** Never throws: a part that cannot be cloned is replaced by its description. */
export function pack(thrown: unknown, seen: Map<unknown, Packed> = new Map()): Packed {
  if (Array.isArray(thrown) && thrown.length > 0 && thrown.every(isError)) {
    return { items: thrown.map((item) => pack(item, seen)) };
  }
  if (isError(thrown)) return seen.get(thrown) ?? packError(thrown, seen);
  try {
    return { value: structuredClone(thrown) };
  } catch {
    return { value: inspect(thrown, { customInspect: false }) };
  }
}

function packError(error: Error, seen: Map<unknown, Packed>): Packed {
  const type = BUILT_IN.find((type) => error instanceof type)?.name ?? "Error";
  const packed: PackedError = { type, properties: [], nonRetryable: NON_RETRYABLE in error };
  seen.set(error, packed);
  const ownKeys = Object.keys(error);
  for (const key of new Set([...STANDARD_KEYS.filter((key) => key in error), ...ownKeys])) {
    packed.properties.push([key, packProperty(error, key, seen), ownKeys.includes(key)]);
  }
  return packed;
}

function packProperty(error: Error, key: string, seen: Map<unknown, Packed>): Packed {
  try {
    return pack(Reflect.get(error, key), seen);
  } catch {
    return { value: "[unreadable]" };
  }
}

export function unpack(packed: Packed, seen: Map<Packed, Error> = new Map()): unknown {
  if ("value" in packed) return packed.value;
  if ("items" in packed) return packed.items.map((item) => unpack(item, seen));
  const known = seen.get(packed);
  if (known) return known;

  const type = BUILT_IN.find(({ name }) => name === packed.type) ?? Error;
  const error: Error = Reflect.construct(Error, [], type);
  seen.set(packed, error);
  if (packed.nonRetryable) Object.defineProperty(error, NON_RETRYABLE, { value: true });
  for (const [key, value, enumerable] of packed.properties) {
    Object.defineProperty(error, key, { value: unpack(value, seen), enumerable, writable: true, configurable: true });
  }
  return error;
}

/** The error for a value that `postMessage` refused. */
export function cloneFailure(what: string, cause: unknown): Error {
  const error = new Error(`${what} cannot be passed between threads: ${Object(cause).message}`, { cause });
  error.name = "DataCloneError";
  return error;
}
