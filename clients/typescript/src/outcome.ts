// What a guarded function's result says of the money.

import { Failed } from "./errors.js";

/** The money left. `receipt` is the provider's id for the refund, and `amount` what it paid, if it says. */
export class Paid {
  constructor(
    readonly receipt?: string,
    readonly amount?: string,
  ) {}
}

/** Undefined is an unknown outcome. */
export type Outcome = Paid | Failed | undefined;

/** Reads `Paid`, `Failed`, and a provider's refund object with an `id` and a final `status`. */
export function readOutcome(result: unknown): Outcome {
  if (result instanceof Paid || result instanceof Failed) return result;
  const { id, status, error } = (result ?? {}) as Record<string, unknown>;
  if (typeof id !== "string" || !id.trim() || typeof status !== "string" || error) return undefined;
  if (/^(succeeded|completed)$/i.test(status)) return new Paid(id);
  if (/^(failed|cancell?ed|rejected)$/i.test(status)) return new Failed(undefined, id);
  return undefined;
}
