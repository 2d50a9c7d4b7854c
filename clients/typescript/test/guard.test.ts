import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { approvalOf, Blocked, currentPayout, Failed, Gate, guard, OutcomeUnknown, Paid, type Refund } from "countersign";

import { startGate, startRelay } from "./support.js";

const SMALL = { order: "ORD-1", amount: "40.00", currency: "USD" };
const LARGE = { ...SMALL, amount: "400.00" };
const TICKET = "ORD-1-40.00-USD";

function provider() {
  const paid: (string | null | undefined)[] = [];
  const pay = (input: Refund) => new Paid(`re_${paid.push(input.amount)}`);
  return { paid, pay };
}

async function blocked(call: Promise<unknown>, ...reasons: string[]): Promise<Blocked> {
  const error = await call.catch((error: unknown) => error);
  assert.ok(error instanceof Blocked, String(error));
  assert.deepEqual(error.reasons.map(({ reason }) => reason), reasons);
  return error;
}

test("a refund is blocked, approved and paid once", async (t) => {
  const [{ gate, review, warnings }, { paid, pay }] = [await startGate(t), provider()];
  const refund = guard(gate, pay);
  const block = await blocked(refund(LARGE), "approval_missing");
  assert.match(block.message, /make the same call again/);
  await review("approval.granted", block.ticket!);
  assert.equal((await refund(LARGE)).receipt, "re_1");
  await blocked(refund(LARGE), "already_paid");
  assert.deepEqual([paid, warnings], [["400.00"], []]);
});

test("the same terms are one refund until its ticket is resolved", async (t) => {
  const [{ gate, staff }, { paid, pay }] = [await startGate(t), provider()];
  const refund = guard(gate, pay);
  await Promise.allSettled(Array.from({ length: 8 }, () => refund(SMALL)));
  const block = await blocked(refund({ order: " ORD-1", amount: "040", currency: "usd" }), "already_paid");
  assert.deepEqual([block.ticket, paid.length], [TICKET, 1]);
  await staff.observe("ticket.resolved", { ticket: TICKET });
  await refund(SMALL);
  await staff.observe("order.linked", { order: "ORD-1", payment: "pi_1" });
  assert.equal((await blocked(refund({ ...SMALL, order: "pi_1" }), "already_paid")).ticket, `${TICKET}-2`);
  assert.equal(paid.length, 2);
});

test("a ticket's name has the amount as the gate writes it", async (t) => {
  const { gate } = await startGate(t);
  const table = readFileSync("../../src/model/currencies.rs", "utf8");
  const currencies = table.slice(table.indexOf("const "), table.indexOf("];")).match(/\b[A-Z]{3}\b/g) ?? [];
  assert.ok(currencies.length > 150);
  for (const currency of currencies.filter((code) => code !== "USD")) {
    const call = guard(gate, provider().pay)({ order: "O", amount: "10.0", currency });
    const { ticket } = await blocked(call, "unsupported_currency");
    assert.equal(ticket, `O-${(await gate.ticket(ticket!))?.amount}-${currency}`);
  }
});

test("declared fields reach the policy's own rules", async (t) => {
  const rules = 'event refund.requested(weight: number); block heavy "heavy" <- payout(weight), weight > 2.5;';
  const { gate } = await startGate(t, 'Policy(name: "p", currencies: ["USD"], rules: ["shop.dl"])', rules);
  const refund = guard(gate, (input: Refund & { weight: string }) => new Paid(input.weight), { fields: ["weight"] });
  await blocked(refund({ ...SMALL, weight: "2.6" }), "heavy");
  assert.equal((await refund({ ...SMALL, weight: "2.5" })).receipt, "2.5");
});

test("only a plain success or failure is a known outcome", async (t) => {
  const { gate } = await startGate(t);
  const cases: [() => unknown, string, unknown][] = [
    [() => ({ id: "re_1", status: "succeeded" }), "paid", Object],
    [() => ({ id: "re_2", status: "failed" }), "payable", Failed],
    [() => Promise.reject(new Failed()), "payable", Failed],
    [() => ({ id: "re_3", status: "pending" }), "outcome_unknown", OutcomeUnknown],
    [() => "Error: no such charge", "outcome_unknown", OutcomeUnknown],
    [() => undefined, "outcome_unknown", OutcomeUnknown],
    [() => Promise.reject(new Error("timed out")), "outcome_unknown", OutcomeUnknown],
  ];
  for (const [number, [pay, status, type]] of cases.entries()) {
    const ticket = `T/${number}?`;
    const ended = await guard(gate, pay)({ ...SMALL, order: `ORD-${number}`, ticket }).catch((error: unknown) => error);
    assert.deepEqual([(await gate.ticket(ticket))?.status, ended?.constructor], [status, type]);
  }
});

for (const kind of ["refund.requested", "payout.requested", "payout.succeeded"]) {
  test(`a lost answer to ${kind} pays once`, async (t) => {
    const [{ gate, token }, { paid, pay }] = [await startGate(t), provider()];
    let seen = 0;
    const url = await startRelay(t, gate.url, (body) => body.includes(kind) && seen++ === 0);
    await guard(new Gate({ url, token }), pay)(SMALL);
    const ticket = await gate.ticket(TICKET);
    assert.deepEqual([seen > 1, paid.length, ticket?.status, ticket?.unsettled_attempts], [true, 1, "paid", []]);
  });
}

test("a gate that stops hides no payment, and then blocks all but shadow mode", async (t) => {
  const [{ gate, stop, warnings }, { paid, pay }] = [await startGate(t), provider()];
  await guard(gate, (input: Refund) => stop().then(() => pay(input)))(SMALL);
  assert.match(warnings.join(), /payout.succeeded .* not recorded/);
  await blocked(guard(gate, pay)(LARGE), "gate_unavailable");
  await guard(gate, pay, { shadow: true })(LARGE);
  assert.deepEqual(paid, ["40.00", "400.00"]);
});

test("an amount that is not exact text is refused", async (t) => {
  const [{ gate, staff }, { paid, pay }] = [await startGate(t), provider()];
  for (const amount of [40.1, 4000, "1,000", "-1", "", "1e2", "0", "1.001"]) {
    await blocked(guard(gate, pay)({ ...SMALL, amount: amount as string }), "bad_arguments");
  }
  await assert.rejects(staff.observe("order.paid", { ...SMALL, amount: 0.1 }), /float/);
  assert.deepEqual(paid, []);
});

test("a call with no amount pays what is left, to the order's payer", async (t) => {
  const [{ gate, staff }, { paid, pay }] = [await startGate(t), provider()];
  const refund = guard(gate, pay);
  await blocked(refund({ order: "ORD-1", currency: "USD" }), "amount_unknown");
  await staff.observe("order.paid", { ...SMALL, amount: "90.00", customer: "C-1" });
  await blocked(refund({ ...SMALL, amount: "1", customer: "C-2" }), "wrong_customer");
  await refund(SMALL);
  await refund({ order: "ORD-1" });
  await blocked(refund({ order: "ORD-1" }), "nothing_left");
  assert.deepEqual(paid, ["40.00", "50.00"]);
});

test("shadow mode pays a blocked refund, with no violation", async (t) => {
  const [{ gate, warnings }, { paid, pay }] = [await startGate(t), provider()];
  await guard(gate, pay, { shadow: true })({ ...LARGE, ticket: "T-1" });
  assert.deepEqual([paid, warnings, (await gate.ticket("T-1"))?.status], [["400.00"], [], "paid"]);
});

test("a wait ends with an approval, a reduction or the time limit", async (t) => {
  const [{ gate, review }, { paid, pay }] = [await startGate(t), provider()];
  await blocked(guard(gate, pay, { waitMs: 1 })({ ...LARGE, ticket: "T-0" }), "approval_missing");
  const wait = gate.waitForApproval.bind(gate);
  gate.waitForApproval = async (ticket, timeoutMs) => {
    const waiting = wait(ticket, timeoutMs);
    await (ticket === "T-1" ? review("approval.granted", ticket) : review("approval.reduced", ticket, { amount: "200" }));
    return waiting;
  };
  const refund = guard(gate, pay, { waitMs: 60_000 });
  await refund({ ...LARGE, ticket: "T-1" });
  await blocked(refund({ ...LARGE, ticket: "T-2" }), "amount_reduced");
  await refund({ ...LARGE, ticket: "T-2", amount: "200" });
  assert.deepEqual(paid, ["400.00", "200"]);
});

test("terms, outcome and propose fit another function and policy", async (t) => {
  const { gate } = await startGate(t, 'Policy(name: "p", currencies: ["USD"], require_proposal: true)');
  const refund = guard(gate, ({ charge }: { charge: string }) => `${charge} ${currentPayout()?.ticket}`, {
    terms: ({ charge }) => ({ ...SMALL, order: charge }),
    outcome: () => new Paid("re_1"),
    propose: true,
  });
  assert.equal(await refund({ charge: "ORD-1" }), `ORD-1 ${TICKET}`);
});

test("a token is not sent in the clear by accident", () => {
  assert.throws(() => new Gate({ url: "http://gate.invalid" }), /plain HTTP/);
});

test("a reduced refund is paid once, at the lower amount", async (t) => {
  for (const ticket of [undefined, "ORD-1-400.00-USD"]) {
    const [{ gate, review }, { paid, pay }] = [await startGate(t), provider()];
    const refund = guard(gate, pay);
    await review("approval.reduced", (await blocked(refund(LARGE), "approval_missing")).ticket!, { amount: "150" });
    const block = await blocked(refund({ ...LARGE, ticket }), "amount_reduced");
    assert.match(block.message, /only 150\.00 USD was approved.*again with exactly that amount/);
    await refund({ ...LARGE, amount: "150", ticket });
    await blocked(refund({ ...LARGE, amount: "150.00" }), "already_paid");
    assert.match((await blocked(refund(LARGE), "amount_reduced")).message, /made earlier/);
    assert.deepEqual(paid, ["150"]);
  }
});

test("a call that may have an amount never asks for all that is left", async (t) => {
  const [{ gate, staff }, { paid, pay }] = [await startGate(t), provider()];
  await staff.observe("order.paid", { order: "ORD-1", amount: "80", currency: "USD" });
  for (const more of [{ ammount: "5000.00" }, { amount: "" }, { refund: { amountCents: 500000 } }]) {
    await blocked(guard(gate, pay)({ order: "ORD-1", ...more }), "bad_arguments");
  }
  await guard(gate, pay)({ order: "ORD-1" });
  assert.deepEqual(paid, ["80.00"]);
});

test("a wait tells what became of the request", async (t) => {
  const { gate, staff, review } = await startGate(t);
  const answers = {
    approved: (ticket: string) => review("approval.granted", ticket),
    reduced: (ticket: string) => review("approval.reduced", ticket, { amount: "99.50" }),
    rejected: (ticket: string) => review("approval.rejected", ticket),
    blocked: (ticket: string) => staff.observe("ticket.resolved", { ticket }),
  };
  for (const [ticket, answer] of Object.entries(answers)) {
    await gate.observe("refund.requested", { ...LARGE, ticket, requester: "support-agent" });
    assert.equal(approvalOf(await gate.waitForApproval(ticket, 0), "400"), "waiting");
    const [standing] = await Promise.all([gate.waitForApproval(ticket, 60_000), answer(ticket)]);
    assert.equal(approvalOf(standing, "400.000"), ticket);
  }
});
