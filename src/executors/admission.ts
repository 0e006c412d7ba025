/** The sizes that decide what an executor takes on. A worker is a thread, or a place on the event loop. */
export interface Limits {
  readonly core: number;
  readonly max: number;
  readonly queueCapacity: number;
}

export const DEFAULT_QUEUE_CAPACITY = 1_000_000;

/** Whether one more task fits beside those that are running or waiting. */
export function hasRoom(unfinished: number, { max, queueCapacity }: Limits): boolean {
  return unfinished < max + queueCapacity;
}

/** How many workers these tasks call for: they fill the core workers, then the queue, then workers up to `max`. */
export function workersNeeded(unfinished: number, { core, max, queueCapacity }: Limits): number {
  // With no core workers, one is still needed, or a queue that never fills would never be served.
  const inCore = Math.min(unfinished, Math.max(core, 1));
  return Math.min(max, Math.max(inCore, unfinished - queueCapacity));
}
