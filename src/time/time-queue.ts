/** The items that wait for one time, in order of arrival. */
interface Bucket {
  readonly time: number;
  first: Queued | undefined;
  last: Queued | undefined;
  /** Its place in the heap. */
  index: number;
}

/** Something that can wait in one `TimeQueue` at a time. The fields are the queue's. */
export class Queued {
  bucket: Bucket | undefined = undefined;
  previous: Queued | undefined = undefined;
  next: Queued | undefined = undefined;
}

/**
 * Items by time, and in order of arrival within one time. Schedules cluster on whole seconds, so the heap holds the
 * distinct times only: with 100,000 items on one instant, each operation is a few pointer moves.
 */
export class TimeQueue<T extends Queued> {
  readonly #heap: Bucket[] = [];
  readonly #buckets = new Map<number, Bucket>();
  #lastUsed: Bucket | undefined;

  /** `Infinity` when the queue is empty. */
  get firstTime(): number {
    return this.#heap[0]?.time ?? Infinity;
  }

  /** Takes out the earliest item, if its time is `until` or sooner. */
  takeDue(until: number): T | undefined {
    const bucket = this.#heap[0];
    if (bucket === undefined || bucket.time > until) return undefined;
    const item = bucket.first as T;
    this.remove(item);
    return item;
  }

  add(item: T, time: number): void {
    const bucket = this.#lastUsed?.time === time ? this.#lastUsed : this.#bucketAt(time);
    item.bucket = bucket;
    item.previous = bucket.last;
    if (bucket.last === undefined) bucket.first = item;
    else bucket.last.next = item;
    bucket.last = item;
  }

  /** Does nothing if the item is not waiting. */
  remove(item: T): void {
    const { bucket, previous, next } = item;
    if (bucket === undefined) return;
    if (previous === undefined) bucket.first = next;
    else previous.next = next;
    if (next === undefined) bucket.last = previous;
    else next.previous = previous;
    item.bucket = item.previous = item.next = undefined;
    if (bucket.first === undefined) this.#drop(bucket);
  }

  #bucketAt(time: number): Bucket {
    let bucket = this.#buckets.get(time);
    if (bucket === undefined) {
      bucket = { time, first: undefined, last: undefined, index: this.#heap.length };
      this.#buckets.set(time, bucket);
      this.#heap.push(bucket);
      this.#sift(bucket, bucket.index);
    }
    this.#lastUsed = bucket;
    return bucket;
  }

  #drop(bucket: Bucket): void {
    this.#buckets.delete(bucket.time);
    if (this.#lastUsed === bucket) this.#lastUsed = undefined;
    const moved = this.#heap.pop() as Bucket;
    if (moved !== bucket) this.#sift(moved, bucket.index);
  }

  /** Puts the bucket into the heap's hole at `start`, moving the hole up or down until it fits. */
  #sift(bucket: Bucket, start: number): void {
    const heap = this.#heap;
    let hole = start;
    const fillFrom = (other: Bucket): void => {
      const vacated = other.index;
      heap[hole] = other;
      other.index = hole;
      hole = vacated;
    };
    while (hole > 0) {
      const parent = heap[(hole - 1) >> 1] as Bucket;
      if (parent.time < bucket.time) break;
      fillFrom(parent);
    }
    while (2 * hole + 1 < heap.length) {
      const left = heap[2 * hole + 1] as Bucket;
      const right = heap[2 * hole + 2];
      const child = right !== undefined && right.time < left.time ? right : left;
      if (child.time > bucket.time) break;
      fillFrom(child);
    }
    heap[hole] = bucket;
    bucket.index = hole;
  }
}
