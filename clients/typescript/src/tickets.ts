// The ticket of a call that names none. The MCP proxy uses the same names.

import type { Order, Reason } from "./answers.js";
import { Blocked } from "./errors.js";
import type { Gate } from "./gate.js";

// The gate never changes a currency's decimals. Every other currency has two.
const CODES_BY_DECIMALS: [number, string][] = [
  [0, "BIF BYR CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW XAG XAU XBA XBB XBC XBD XDR XPD XPT XSU XTS XUA XXX"],
];

/** An amount as the gate writes it. */
function figure(amount: string, currency: string): string {
  const decimals = CODES_BY_DECIMALS.find(([, codes]) => codes.split(" ").includes(currency))?.[0] ?? 2;
  const [whole, stated = ""] = amount.split(".");
  const fraction = stated.replace(/0+$/, "").padEnd(decimals, "0");
  return fraction ? `${whole}.${fraction}` : `${whole}`;
}

/** Why this amount cannot be paid, if a reviewer has lowered it on the ticket. */
export function reduction(known: Order | undefined, ticket: string, amount: string, currency: string): Reason | undefined {
  const listed = known?.tickets.find((it) => it.ticket === ticket && it.currency === currency);
  if (!listed?.reduced_from.includes(figure(amount, currency))) return undefined;
  return { reason: "amount_reduced", message: `only ${listed.amount} ${currency} was approved` };
}

/**
 * The ticket, and the id of the order that it goes by.
 *
 * An unresolved ticket that is for this money, or was until it was reduced, is the same refund whatever its name.
 */
export async function ticketFor(gate: Gate, order: string, known: Order | undefined, amount: string, currency: string) {
  if (known?.more_tickets) {
    throw new Blocked([{ reason: "too_many_tickets", message: `${order} has too many unresolved tickets` }]);
  }
  const written = figure(amount, currency);
  const listed = known?.tickets.filter((it) => it.currency === currency) ?? [];
  const same = listed.find((it) => it.amount === written) ?? listed.find((it) => it.reduced_from.includes(written));
  if (same) return { ticket: same.ticket, order: same.order };
  const money = `${written}-${currency}`;
  for (const other of known?.ids.filter((id) => id !== order) ?? []) {
    const { ticket, exists } = await firstUnresolved(gate, `${other}-${money}`);
    if (exists) return { ticket, order: other };
  }
  return { ticket: (await firstUnresolved(gate, `${order}-${money}`)).ticket, order };
}

async function firstUnresolved(gate: Gate, first: string) {
  for (let number = 1; ; number++) {
    const ticket = number === 1 ? first : `${first}-${number}`;
    const standing = await gate.ticket(ticket);
    if (standing?.status !== "resolved") return { ticket, exists: standing !== undefined };
  }
}
