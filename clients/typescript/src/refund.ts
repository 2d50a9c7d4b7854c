// The terms of a refund.

import type { Reason } from "./answers.js";
import { Blocked } from "./errors.js";
import type { Gate } from "./gate.js";
import { reduction, ticketFor } from "./tickets.js";

/** What a call asks for. */
export interface Refund {
  order: string;
  /** In whole units, such as "40.00". With none, the call asks for all that is left. */
  amount?: string | null;
  currency?: string | null;
  ticket?: string | null;
  customer?: string | null;
  method?: string | null;
  /** More payload fields, such as those that the policy declares. */
  fields?: Record<string, unknown>;
}

/** The payload that states a refund. */
export interface Terms {
  ticket: string;
  order: string;
  amount: string;
  currency: string;
  customer?: string;
  method?: string;
}

/** The payment under way. Give the provider `attempt` as the idempotency key, and both ids as metadata. */
export interface Payout {
  ticket: string;
  attempt: string;
  amount: string;
  currency: string;
}

const RESERVED = ["ticket", "order", "amount", "currency", "customer", "method", "attempt", "requester", "version"];
const AMOUNT_NAME = /am+ou?nt|amt|total|price|cents|money|value/i;

/** The refund's terms, completed from the order, and any reduction that rules its amount out. */
export async function settleTerms(gate: Gate, refund: Refund): Promise<{ terms: Terms; reduced?: Reason }> {
  const reserved = Object.keys(refund.fields ?? {}).find((name) => RESERVED.includes(name.trim().toLowerCase()));
  if (reserved) throw new TypeError(`\`${reserved}\` cannot be an extra field`);
  const order = text("order", refund.order);
  const stated = (name: "currency" | "ticket" | "customer" | "method") =>
    refund[name] == null ? undefined : text(name, refund[name]);
  let amount = refund.amount == null ? undefined : exact(refund.amount);

  const known = await gate.order(order);
  const currency = stated("currency")?.toUpperCase() ?? only(known?.balances)?.currency;
  if (!currency) throw new TypeError("the call names no currency, and the order does not have exactly one");
  if (amount === undefined) {
    amount = known?.balances.find((balance) => balance.currency === currency)?.left;
    if (amount === undefined) {
      const message = `the gate does not know what is left of ${order} in ${currency}`;
      throw new Blocked([{ reason: "amount_unknown", message }]);
    }
    if (!/^[0-9.]*[1-9]/.test(amount)) {
      throw new Blocked([{ reason: "nothing_left", message: `nothing is left to refund on ${order}` }]);
    }
  }
  // A provider sends a refund back the way that the payment came.
  const customer = stated("customer") ?? known?.payer ?? undefined;
  const method = stated("method") ?? only(known?.methods);
  const ticket = stated("ticket");
  const ids = ticket ? { ticket, order } : await ticketFor(gate, order, known, amount, currency);
  const terms = { ...refund.fields, ...ids, amount, currency, customer, method };
  return { terms, reduced: reduction(known, ids.ticket, amount, currency) };
}

/** A call that is taken to ask for all that is left must not carry an amount that the function could pay. */
export function checkNoAmount(input: object, path = ""): void {
  for (const [key, value] of Object.entries(input) as [string, unknown][]) {
    const name = path + key;
    if (value && Object.getPrototypeOf(value) === Object.prototype) {
      checkNoAmount(value, `${name}.`);
    } else if (AMOUNT_NAME.test(name) && ["string", "number", "bigint"].includes(typeof value)) {
      throw new TypeError(`\`${name}\` may be an amount, but the guard found none; state it as \`amount\``);
    }
  }
}

function only<T>(items?: T[]): T | undefined {
  return items?.length === 1 ? items[0] : undefined;
}

function text(name: string, value: unknown): string {
  const trimmed = typeof value === "string" || Number.isSafeInteger(value) ? String(value).trim() : "";
  if (!trimmed) throw new TypeError(`\`${name}\` must be text that is not blank`);
  return trimmed;
}

export function exact(amount: unknown): string {
  // A whole number is refused too, since it may be in cents.
  if (typeof amount !== "string" || !/^[0-9]+(\.[0-9]+)?$/.test(amount.trim())) {
    throw new TypeError('`amount` must be a string like "1234.50", with no sign, symbol or separator');
  }
  return amount.trim().replace(/^0+(?=[0-9])/, "");
}
