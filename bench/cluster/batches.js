const BATCH = 5000;

export const range = (length, first = 0) => Array.from({ length }, (_, index) => first + index);

export async function inBatches(items, send) {
  for (let first = 0; first < items.length; first += BATCH) await send(items.slice(first, first + BATCH));
}
