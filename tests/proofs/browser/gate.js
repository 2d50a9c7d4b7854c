// A real gate on a new store, with a token for each person.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { listen, run, scratchFile } from "./programs.js";

export const POLICY = "--policy=tests/proofs/browser/shop/policy.ron";
const REVIEWS = "--kinds=approval.granted,approval.reduced,approval.rejected,approval.revoked";
const SHOP_KINDS =
  "order.paid,fraud.flagged,dispute.opened,ticket.resolved,payout.requested,payout.shadowed,payout.succeeded,payout.failed,payout.timed_out,refund.observed";
const FLAGS = {
  agent: ["--kinds=refund.requested", "--requester=support-agent"],
  shop: [`--kinds=${SHOP_KINDS}`],
  manager: [REVIEWS, "--reviewer=manager-1", "--role=manager"],
  colleague: [REVIEWS, "--reviewer=manager-2", "--role=manager"],
  operator: ["--read", "--kinds=payout.reconciled,fraud.cleared,ticket.reopened,payouts.frozen,payouts.resumed"],
  auditor: ["--read"],
};

/** @typedef {keyof typeof FLAGS} Person */

/**
 * @param {import("node:test").TestContext} test the gate ends with it
 * @param {string[]} flags
 */
export async function startGate(test, ...flags) {
  const store = `--store=${scratchFile(".db")}`;
  /** @type {Record<string, string>} */
  const tokens = {};
  for (const [name, own] of Object.entries(FLAGS)) tokens[name] = run(["token", "add", name, ...own, store]);
  const { url, stop } = await listen(["serve", store, POLICY, ...flags]);
  test.after(stop);
  /** @type {(who: Person, path: string, body?: object) => Promise<string>} */
  const call = async (who, path, body) => {
    const headers = { Authorization: `Bearer ${tokens[who]}` };
    const answer = await fetch(`${url}/v1/${path}`, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    const text = await answer.text();
    assert.equal(answer.status, 200, text);
    return text;
  };
  /** @type {(kind: string, payload: object, who?: Person) => Promise<any>} */
  const state = async (kind, payload, who = "shop") =>
    JSON.parse(await call(who, "observations", { id: randomUUID(), kind, payload }));
  return {
    url,
    tokens,
    store,
    stop,
    state,
    /** @type {(ticket: string, amount: string, more?: object) => Promise<unknown>} */
    ask(ticket, amount, more) {
      const terms = { order: `order-of-${ticket}`, customer: "C-17", amount, currency: "USD" };
      return state("refund.requested", { ticket, requester: "support-agent", ...terms, ...more }, "agent");
    },
    /** @type {(ticket: string, attempt?: string) => Promise<boolean>} */
    mayPay: async (ticket, attempt = "a1") => (await state("payout.requested", { ticket, attempt })).proceed,
    /** @type {(ticket: string) => Promise<{status: string, amount: string}>} */
    standing: async (ticket) => JSON.parse(await call("auditor", `tickets/${encodeURIComponent(ticket)}`)),
    log: () => call("auditor", "observations"),
  };
}
