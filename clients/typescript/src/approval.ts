// What became of a request for approval.

import type { Ticket } from "./answers.js";
import { exact } from "./refund.js";

/** What became of a request for the amount `asked`. Only after the first two can a payout be asked for. */
export function approvalOf(ticket: Ticket, asked: string): "approved" | "reduced" | "waiting" | "rejected" | "blocked" {
  const wanted = exact(asked);
  if (ticket.status === "awaiting_approval") return "waiting";
  if (ticket.status === "rejected" || ticket.reasons?.some(({ reason }) => reason === "version_rejected")) return "rejected";
  if (ticket.status !== "payable" || ticket.amount === undefined) return "blocked";
  return isLess(ticket.amount, wanted) ? "reduced" : "approved";
}

function isLess(one: string, other: string): boolean {
  const units = (amount: string) => {
    const [whole, fraction = ""] = amount.split(".");
    return BigInt(`${whole}${fraction.padEnd(one.length + other.length, "0")}`);
  };
  return units(one) < units(other);
}
