import { isFlatObject, isJsonPrimitive } from "./small-values.ts";

/** The most tasks that a thread is given at a time, and so the most results that can be unread. A power of two. */
export const SLOTS = 512;
const TEXT_BYTES = 256;
const MAX_UNREAD_MESSAGES = 1000;

// The counters, a cache line apart. They wrap round at 32 bits.
const NEXT_TICKET = 0;
const RESULTS_WRITTEN = 16;
const BELL = 32;
const ABORTS = 48;
const UNREAD_MESSAGES = 64;
const COUNTER_BYTES = 320;

// What a slot holds. Lower tags are indexes of CONSTANTS.
const CONSTANTS: unknown[] = [undefined, null, false, true];
const NUMBER = 4;
const TEXT = 5;
const JSON_TEXT = 6;
const POSTED = 7;

/**
 * The memory that a pool shares with one thread. It saves two messages for each small task.
 *
 * Tasks are sent ahead in batches, each with a ticket. The thread claims a ticket before it runs the task, and the pool
 * can void all that are unclaimed. Both are one atomic step on one counter, so no task runs twice.
 *
 * A small result is written to a ring before the next task is claimed, so it is neither held up nor lost if that task
 * spins or crashes. Any other result is posted, and its slot says so, to keep the order.
 */
export class SharedMemory {
  readonly buffer: SharedArrayBuffer;
  readonly #counters: Int32Array;
  readonly #numbers: Float64Array;
  readonly #tags: Uint8Array;
  readonly #text: Buffer;
  /** How many results this side has written, on the thread, or read, in the pool. */
  #position = 0;

  constructor(buffer: SharedArrayBuffer = new SharedArrayBuffer(COUNTER_BYTES + SLOTS * (8 + 1 + TEXT_BYTES))) {
    this.buffer = buffer;
    this.#counters = new Int32Array(buffer, 0, COUNTER_BYTES / 4);
    this.#numbers = new Float64Array(buffer, COUNTER_BYTES, SLOTS);
    this.#tags = new Uint8Array(buffer, COUNTER_BYTES + SLOTS * 8, SLOTS);
    this.#text = Buffer.from(buffer, COUNTER_BYTES + SLOTS * 9);
  }

  // The thread's side.

  claim(ticket: number): boolean {
    return Atomics.compareExchange(this.#counters, NEXT_TICKET, ticket, (ticket + 1) | 0) === ticket;
  }

  /** Writes the result if it is small enough, and says whether it was. */
  write(result: unknown): boolean {
    const slot = this.#position & (SLOTS - 1);
    if (typeof result === "number") {
      this.#numbers[slot] = result;
      return this.#publish(NUMBER);
    }
    if (typeof result === "string") return this.#writeText(slot, result) && this.#publish(TEXT);
    if (isFlatObject(result, isJsonPrimitive)) {
      return this.#writeText(slot, JSON.stringify(result)) && this.#publish(JSON_TEXT);
    }
    const constant = CONSTANTS.indexOf(result);
    return constant >= 0 && this.#publish(constant);
  }

  writePosted(): void {
    this.#publish(POSTED);
  }

  /** Whether the pool needs a message to make it read: it does not if it has yet to answer the last. */
  ringBell(): boolean {
    return Atomics.exchange(this.#counters, BELL, 1) === 0;
  }

  get aborts(): number {
    return Atomics.load(this.#counters, ABORTS);
  }

  /** Blocks a task that posts faster than the pool reads, which would otherwise fill the memory. */
  reserveMessage(): void {
    while (Atomics.load(this.#counters, UNREAD_MESSAGES) >= MAX_UNREAD_MESSAGES) {
      Atomics.wait(this.#counters, UNREAD_MESSAGES, MAX_UNREAD_MESSAGES);
    }
    Atomics.add(this.#counters, UNREAD_MESSAGES, 1);
  }

  // The pool's side.

  /** How many of the tickets before `end` are unclaimed. */
  unclaimed(end: number): number {
    return (end - Atomics.load(this.#counters, NEXT_TICKET)) | 0;
  }

  /** Voids the unclaimed tickets before `end`, and says how many they were. */
  voidUnclaimed(end: number): number {
    return (end - Atomics.exchange(this.#counters, NEXT_TICKET, end)) | 0;
  }

  answerBell(): void {
    Atomics.store(this.#counters, BELL, 0);
  }

  /** How many results can be read before one that is posted, or not yet written. */
  readable(): number {
    const written = (Atomics.load(this.#counters, RESULTS_WRITTEN) - this.#position) | 0;
    let count = 0;
    while (count < written && this.#tags[(this.#position + count) & (SLOTS - 1)] !== POSTED) count++;
    return count;
  }

  read(): unknown {
    const slot = this.#position & (SLOTS - 1);
    const tag = this.#tags[slot] as number;
    const number = this.#numbers[slot] as number;
    this.skip();
    if (tag === NUMBER) return number;
    if (tag < NUMBER) return CONSTANTS[tag];
    const text = this.#text.toString("utf16le", slot * TEXT_BYTES, slot * TEXT_BYTES + number);
    return tag === TEXT ? text : JSON.parse(text);
  }

  skip(): void {
    this.#position = (this.#position + 1) | 0;
  }

  countAbort(): void {
    Atomics.add(this.#counters, ABORTS, 1);
  }

  releaseMessage(): void {
    const unread = Atomics.sub(this.#counters, UNREAD_MESSAGES, 1);
    if (unread === MAX_UNREAD_MESSAGES) Atomics.notify(this.#counters, UNREAD_MESSAGES);
  }

  #writeText(slot: number, text: string): boolean {
    if (text.length * 2 > TEXT_BYTES) return false;
    this.#numbers[slot] = this.#text.write(text, slot * TEXT_BYTES, "utf16le");
    return true;
  }

  #publish(tag: number): true {
    this.#tags[this.#position & (SLOTS - 1)] = tag;
    this.skip();
    Atomics.store(this.#counters, RESULTS_WRITTEN, this.#position);
    return true;
  }
}
