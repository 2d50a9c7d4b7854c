// The ticket of a call that names none. The MCP proxy uses the same names.

import type { Gate } from "./gate.js";

// The gate never changes a currency's decimals. Every other currency has two.
const CODES_BY_DECIMALS: [number, string][] = [
  [0, "BIF BYR CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF"],
  [3, "BHD IQD JOD KWD LYD OMR TND"],
  [4, "CLF UYW XAG XAU XBA XBB XBC XBD XDR XPD XPT XSU XTS XUA XXX"],
];

/** The ticket, and the id of the order that it goes by. A refund under one of `otherIds` is the same refund. */
export async function ticketFor(gate: Gate, order: string, otherIds: string[], amount: string, currency: string) {
  const decimals = CODES_BY_DECIMALS.find(([, codes]) => codes.split(" ").includes(currency))?.[0] ?? 2;
  const [whole, stated = ""] = amount.split(".");
  const fraction = stated.replace(/0+$/, "").padEnd(decimals, "0");
  const money = fraction ? `${whole}.${fraction}-${currency}` : `${whole}-${currency}`;
  for (const other of otherIds.filter((id) => id !== order)) {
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
