// Asking the gate for a payout, and telling it the outcome.

import { randomUUID } from "node:crypto";

import type { Reason } from "./answers.js";
import { Blocked, Failed, GateError, messageOf } from "./errors.js";
import type { Gate } from "./gate.js";
import { type Outcome, Paid } from "./outcome.js";
import { type Payout, type Refund, settleTerms, type Terms } from "./refund.js";
import { reduction } from "./tickets.js";

/** How often a call asks, while each allow is lost on its way. */
const ASKS = 3;

export interface AskOptions {
  /** How long to wait for an approval. */
  waitMs?: number;
  /** Also state `refund.proposed`, for a policy with `require_proposal`. */
  propose?: boolean;
  /** Run every call, and record what would have been blocked. */
  shadow?: boolean;
}

/** The attempt that is to be paid. It throws only `Blocked`. */
export async function ask(gate: Gate, readRefund: () => Refund, options: AskOptions): Promise<Payout> {
  try {
    const { terms, reduced } = await settleTerms(gate, readRefund());
    // To state the higher amount again would undo the reduction.
    if (reduced && options.shadow) return await requestPayout(gate, terms, options);
    if (reduced) throw await block(gate, terms, [reduced]);
    await gate.observe("refund.requested", { ...terms, requester: await gate.requester() });
    if (options.propose) {
      const { ticket, amount, currency } = terms;
      await gate.observe("refund.proposed", { ticket, amount, currency, agent: await gate.requester() });
    }
    try {
      return await requestPayout(gate, terms, options);
    } catch (error) {
      if (!(options.waitMs && error instanceof Blocked && error.status === "awaiting_approval")) throw error;
      if ((await gate.waitForApproval(terms.ticket, options.waitMs)).status === "awaiting_approval") throw error;
      // To state the refund again would undo a reviewer's reduction.
      return await requestPayout(gate, terms, options);
    }
  } catch (error) {
    throw error instanceof Blocked ? error : new Blocked([{ reason: reasonFor(error), message: messageOf(error) }]);
  }
}

function reasonFor(error: unknown): string {
  if (!(error instanceof GateError) || error.status === 400) return "bad_arguments";
  return error.isPassing ? "gate_unavailable" : "gate_refused";
}

async function block(gate: Gate, { ticket, order, amount, currency }: Terms, reasons: Reason[]): Promise<Blocked> {
  const mayBeReduced = reasons.some(({ reason }) => reason === "payload_mismatch");
  const reduced = mayBeReduced && reduction(await gate.order(order), ticket, amount, currency);
  return new Blocked(reduced ? [reduced] : reasons, ticket, (await gate.ticket(ticket).catch(() => undefined))?.status);
}

async function requestPayout(gate: Gate, terms: Terms, { shadow }: AskOptions): Promise<Payout> {
  const { ticket, amount, currency } = terms;
  for (let asked = 0; asked < ASKS; asked++) {
    const ids = { ticket, attempt: randomUUID() };
    // With the terms in the request, the gate judges the very payout that is about to be made.
    const answer = await gate.observe("payout.requested", { ...terms, ...ids });
    const reasons = answer.records.flatMap((record) => (record.type === "decision" ? record.reasons : []));
    if (reasons.length > 0) {
      if (!shadow) throw await block(gate, terms, reasons);
      await gate.observe("payout.shadowed", ids);
    } else if (answer.proceed !== true) {
      // The allow was lost. Only this call knows the attempt, and it has not paid, so it can free the money.
      await gate.observe("payout.failed", ids);
      continue;
    }
    return { ...ids, amount, currency };
  }
  throw new GateError("the gate's answers keep getting lost");
}

/** Never throws, since an error here would look like a refund that was not made. */
export async function report(gate: Gate, payout: Payout, outcome: Outcome): Promise<void> {
  let kind = outcome instanceof Failed ? "payout.failed" : "payout.timed_out";
  let payload: object = { ticket: payout.ticket, attempt: payout.attempt, receipt: outcome?.receipt || undefined };
  if (outcome instanceof Paid) {
    kind = "payout.succeeded";
    payload = { ...payload, amount: outcome.amount ?? payout.amount, currency: payout.currency };
  }
  try {
    const { records } = await gate.observe(kind, payload);
    for (const violation of records) gate.warn(`${kind} broke a rule: ${JSON.stringify(violation)}`);
  } catch (error) {
    const result = "was not recorded, so the attempt stays open until it is reconciled";
    gate.warn(`${kind} ${JSON.stringify(payload)} ${result}: ${messageOf(error)}`);
  }
}
