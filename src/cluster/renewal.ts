import type { DurableStore } from "../stores/durable-store.ts";
import type { LeaseCell } from "./lease-cell.ts";

export interface LeaseTerms {
  readonly node: string;
  readonly lease: number;
}

/** A lease is renewed this many times in its length, so it outlasts several renewals that fail. */
export const RENEWALS = 5;

/** Renews once. The lease counts from before the call, since the store may have read its clock at any moment of it. */
export async function renew(
  store: DurableStore,
  { node, lease }: LeaseTerms,
  cell: LeaseCell,
  now: number,
): Promise<void> {
  const [outcome] = await Promise.allSettled([store.renew(node, lease)]);
  // A failure needs no report here: the node's own calls meet it too, and the lease runs out if it lasts.
  if (outcome.status === "rejected" || cell.validUntil === 0) return;
  cell.validUntil = outcome.value ? Math.max(cell.validUntil, now + lease) : 0;
}
