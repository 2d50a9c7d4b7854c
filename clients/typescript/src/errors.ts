// Why a guarded call did not end in a payment. Each message is written for a model to read.

import type { Reason } from "./answers.js";

/** The base of this package's errors. */
export class CountersignError extends Error {
  override name = this.constructor.name;
}

/** The gate refused a request, or gave no answer. `status` is the HTTP status, if there was one. */
export class GateError extends CountersignError {
  constructor(
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }

  /** Whether the same request may work later. */
  get isPassing(): boolean {
    return this.status === undefined || this.status === 408 || this.status === 429 || this.status >= 500;
  }
}

/** The function was not called. `status` is the ticket's, if it is known. */
export class Blocked extends CountersignError {
  constructor(
    readonly reasons: Reason[],
    readonly ticket?: string,
    readonly status?: string,
  ) {
    const causes = reasons.map(({ message }) => message.replace(/\.$/, "")).join("; ");
    super(`This call paid nothing: ${causes}.${ticket ? ` Ticket: ${ticket}.` : ""} ${advice(reasons, status)}`);
  }
}

function advice(reasons: Reason[], status?: string): string {
  const names = reasons.map(({ reason }) => reason);
  if (names.includes("amount_reduced") && (status === "payable" || status === "awaiting_approval")) {
    return "Make the call again with exactly that amount. Do not ask for the rest.";
  }
  if (status === "awaiting_approval") return "A person must approve it. After that, make the same call again.";
  if (names.includes("already_paid") || status === "paid") return "The refund was made earlier. Do not try again.";
  if (names.includes("bad_arguments")) return "Correct the arguments.";
  if (names.includes("gate_unavailable")) return "Make the same call again later.";
  return "Do not try another amount or another way. Hand it to a person.";
}

/** Throw this from a guarded function when it is certain that no money left. The refund can then be tried again. */
export class Failed extends CountersignError {
  constructor(
    message = "The provider refused the refund.",
    readonly receipt?: string,
  ) {
    super(message);
  }
}

/** The money may have left. `cause` is what the function returned or threw. */
export class OutcomeUnknown extends CountersignError {
  constructor(
    readonly ticket: string,
    readonly attempt: string,
    cause: unknown,
  ) {
    const next = "Do not try again. A person must check with the provider.";
    super(`It is not known whether the refund was paid. Ticket: ${ticket}. ${next}`, { cause });
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
