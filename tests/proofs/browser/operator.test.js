import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startGate } from "./gate.js";
import { DEVICES, browser, checkScreen, lists, open, press, sees, signIn, tabTo } from "./pages.js";

after(() => browser.close());

/** @param {import("node:test").TestContext} t */
async function troubledGate(t) {
  const gate = await startGate(t);
  for (const ticket of ["T-unknown", "T-owed"]) {
    await gate.ask(ticket, "40.00");
    await gate.mayPay(ticket);
  }
  await gate.state("payout.timed_out", { ticket: "T-unknown", attempt: "a1" });
  await gate.state("payout.failed", { ticket: "T-owed", attempt: "a1" });
  await gate.state("ticket.resolved", { ticket: "T-owed" });
  await gate.ask("T-held", "30.00", { customer: "C-42" });
  await gate.state("fraud.flagged", { customer: "C-42" });
  return gate;
}

for (const [device, options] of DEVICES) {
  test(`an operator reconciles, reopens, clears, freezes and resumes, on ${device}`, async (t) => {
    const gate = await troubledGate(t);
    const page = await open(t, gate.url, options);
    const [dialog, kinds] = [page.getByRole("dialog"), page.locator("main section h2")];
    /** @param {string} action */
    const confirm = async (action) => {
      await press(page, action);
      await press(dialog, "Confirm");
      await dialog.waitFor({ state: "detached" });
    };
    await signIn(page, gate.tokens.operator);
    await lists(kinds, ["To reconcile", "Still owed", "Holds"]);
    await checkScreen(page);
    for (const [action, ticket, status, told] of [
      ["It was paid", "T-unknown", "paid", "T-unknown was paid"],
      ["Reopen", "T-owed", "payable", "Recorded: ticket T-owed is reopened"],
      ["Clear the flag", "T-held", "payable", "Recorded: the fraud flag on customer C-42 is cleared"],
    ]) {
      await confirm(action);
      await sees(page, told);
      assert.equal((await gate.standing(ticket)).status, status);
    }
    await sees(page, "Nothing here needs attention");

    await confirm("Freeze payouts");
    assert.equal(await gate.mayPay("T-held"), false);
    await page.locator(".tabs").getByText("Overview").click();
    await sees(page.locator(".banner"), "All payouts are frozen");
    await checkScreen(page);
    await confirm("Resume");
    assert.equal(await gate.mayPay("T-held"), true);
  });
}

test("by keyboard, a second try after a lost answer records once", async (t) => {
  const gate = await troubledGate(t);
  const page = await open(t, gate.url);
  await signIn(page, gate.tokens.operator);
  await page.route("**/v1/observations", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await tabTo(page.getByRole("button", { name: "It was not paid" }));
  await page.keyboard.press("Enter");
  await tabTo(page.getByRole("button", { name: "Confirm" }));
  await page.keyboard.press("Enter");
  await sees(page.getByRole("dialog"), "does not answer");
  await page.keyboard.press("Enter");
  await sees(page, "Recorded");
  assert.equal((await gate.log()).match(/payout\.reconciled/g)?.length, 1);
});

test("a reader is offered no action, and is told when the gate is gone", async (t) => {
  const gate = await troubledGate(t);
  const page = await open(t, `${gate.url}/#/attention`);
  await signIn(page, gate.tokens.auditor);
  await sees(page, "T-unknown");
  assert.equal(await page.locator("main button").count(), 0);
  await gate.stop();
  await sees(page, "may be out of date");
  await sees(page, "T-unknown");
});
