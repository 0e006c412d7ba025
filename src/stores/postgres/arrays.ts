// Arrays in PostgreSQL's binary format (see array_recv in its source), which is how `pg` sends a Buffer. As text, each
// quote of each JSON value would be escaped here and unescaped there, and each number printed and parsed.

const HEADER = 20;
const NULL = -1;
const OID = { int8: 20, int4: 23, text: 25, float8: 701 };

function begin(type: number, length: number, bytes: number): [Buffer, DataView] {
  const buffer = Buffer.allocUnsafe(HEADER + 4 * length + bytes);
  const view = new DataView(buffer.buffer, buffer.byteOffset, buffer.length);
  // One dimension, a flag for nulls that the server works out anew, the type, the length, and the first index.
  for (const [index, word] of [1, 0, type, length, 1].entries()) view.setInt32(4 * index, word);
  return [buffer, view];
}

export function int4s(items: readonly number[]): Buffer {
  const [buffer, view] = begin(OID.int4, items.length, 4 * items.length);
  let at = HEADER;
  for (const item of items) {
    view.setInt32(at, 4);
    view.setInt32(at + 4, item);
    at += 8;
  }
  return buffer;
}

/** For safe integers that are not negative. */
export function int8s(items: readonly number[]): Buffer {
  const [buffer, view] = begin(OID.int8, items.length, 8 * items.length);
  let at = HEADER;
  for (const item of items) {
    view.setInt32(at, 8);
    view.setUint32(at + 4, item / 2 ** 32);
    view.setUint32(at + 8, item >>> 0);
    at += 12;
  }
  return buffer;
}

export function float8s(items: readonly (number | null)[]): Buffer {
  const [buffer, view] = begin(OID.float8, items.length, 8 * items.length);
  let at = HEADER;
  for (const item of items) {
    view.setInt32(at, item === null ? NULL : 8);
    if (item !== null) view.setFloat64(at + 4, item);
    at += item === null ? 4 : 12;
  }
  return buffer.subarray(0, at);
}

/** The items are written in one call, with gaps for their sizes, which saves a native call for each. */
export function texts(items: readonly (string | null)[]): Buffer {
  const joined = items.join("\0\0\0\0");
  const bytes = Buffer.byteLength(joined);
  const isAscii = bytes === joined.length;
  const [buffer, view] = begin(OID.text, items.length, bytes);
  if (items.length > 0) buffer.write(joined, HEADER + 4);
  let at = HEADER;
  for (const item of items) {
    const size = item === null ? 0 : isAscii ? item.length : Buffer.byteLength(item);
    view.setInt32(at, item === null ? NULL : size);
    at += 4 + size;
  }
  return buffer.subarray(0, at);
}
