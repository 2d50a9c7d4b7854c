// An auditor's work is the same on a gate, on `countersign studio LOG` and in a report file.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { POLICY, startGate } from "./gate.js";
import {
  DEVICES,
  browser,
  checkNothingIsCutOff,
  checkScreen,
  follow,
  listed,
  lists,
  open,
  press,
  sees,
  signIn,
  tabTo,
} from "./pages.js";
import { listen, scratchFile, written } from "./programs.js";

after(() => browser.close());

/** @param {import("node:test").TestContext} t */
async function busyGate(t) {
  const gate = await startGate(t);
  /** @type {(ticket: string, amount: string, receipt: string) => Promise<unknown>} */
  const paid = (ticket, amount, receipt) =>
    gate.state("payout.succeeded", { ticket, attempt: "a1", amount, currency: "USD", receipt });
  await gate.ask("T-1", "250.00");
  await gate.mayPay("T-1");
  await gate.state("approval.granted", { ticket: "T-1", reviewer: "manager-2", role: "manager" }, "colleague");
  await gate.mayPay("T-1");
  await paid("T-1", "250.00", "re-1");
  await gate.ask("T-2", "80.00", { customer: "C-170" });
  await gate.mayPay("T-2");
  await paid("T-2", "80.00", "re-2");
  await paid("T-2", "80.00", "re-3");
  await gate.ask("T-3", "90.00", { customer: "Zoë" });
  await gate.state("dispute.opened", { order: "order-of-T-3" });
  await gate.mayPay("T-3");
  await gate.mayPay("T-3");
  for (let number = 4; number <= 60; number++) await gate.ask(`T-${number}`, "9.00", { customer: "C-2" });
  return gate;
}

/** @type {Record<string, (t: import("node:test").TestContext, options?: import("./pages.js").Options) => Promise<import("./pages.js").Page>>} */
const SOURCES = {
  async "a gate"(t, options) {
    const gate = await busyGate(t);
    const page = await open(t, gate.url, options);
    await signIn(page, gate.tokens.auditor);
    return page;
  },
  async "a log"(t, options) {
    const log = scratchFile(".jsonl");
    writeFileSync(log, await (await busyGate(t)).log());
    const { url, stop } = await listen(["studio", log, "--policy-from-log"]);
    t.after(stop);
    return open(t, url, options);
  },
  async "a file"(t, options) {
    return open(t, written(["report", "-", "--policy-from-log", "--out"], await (await busyGate(t)).log()), options);
  },
};

const [laptop, phone] = DEVICES;
for (const [source, [device, options]] of /** @type {const} */ ([
  ["a gate", laptop],
  ["a gate", phone],
  ["a log", laptop],
  ["a file", phone],
])) {
  test(`an auditor follows the money to its proof, from ${source}, on ${device}`, async (t) => {
    const page = await SOURCES[source](t, options);
    const figures = ["410.00", "80.00", "0.00", "330.00", "340.00"].map((amount) => `${amount} USD`);
    await lists(page.locator(".tiles .amount"), figures);
    await sees(page, "With every retry, 430.00");
    await checkScreen(page);
    await follow(page.getByRole("region", { name: "Why payouts were blocked" }), "The payment is disputed");
    await lists(listed(page), ["T-3"]);
    await page.reload();
    await follow(page, "T-3");
    await sees(page.locator(".unblock"), "must be closed as won");
    await page.goBack();
    await follow(page, "Clear");

    for (const [words, found] of /** @type {[string, string[]][]} */ ([
      ["zoe", ["T-3"]],
      ["RE-3", ["T-2"]],
      ["manager-2", ["T-1"]],
      ["nobody", []],
      ["c-17", ["T-1"]],
    ])) {
      await page.getByRole("searchbox").fill(words);
      await sees(page.getByRole("status"), `“${words}”`);
      await lists(listed(page), found);
    }
    await follow(page, "Show similar ids too");
    await lists(listed(page), ["T-1", "T-2"]);
    await checkScreen(page);

    await follow(page, "T-1");
    await sees(page.locator(".summary"), "Approved by manager-2 as manager");
    const proof = page.getByRole("region", { name: "Proof" });
    await sees(proof, "It had every approval that it needed");
    await follow(page, "See the proof");
    await page.reload();
    await proof.getByText("support-agent asked in T-1").click();
    await sees(proof, /"kind":"refund\.requested"/);
    await sees(proof, /SHA-256 \w{64}/);
    await proof.getByText("The reasoning, step by step").click();
    await proof.getByText(/^Rule: A required role has no approval/).click();
    await sees(proof, /ontology\/invariants\.dl line \d+/);
    await proof.getByText("receipt re-1").click();
    await sees(proof, /"receipt":"re-1"/);
    await page.locator(".step", { hasText: "receipt re-1" }).getByText("Source record").click();
    await sees(page.locator(".timeline"), /"receipt":"re-1"/);
    await checkScreen(page);
  });
}

for (const source of ["a gate", "a file"]) {
  test(`by keyboard, the list from ${source} is sorted and paged, and prints whole`, async (t) => {
    const page = await SOURCES[source](t);
    const byNumber = Array.from({ length: 60 }, (_, place) => `T-${place + 1}`);
    /** @param {string} name */
    const enter = async (name) => {
      await tabTo(page.getByRole("link", { name, exact: true }));
      await page.keyboard.press("Enter");
    };
    await sees(page, "All the money that left");
    await page.keyboard.press("/");
    await page.locator("input:focus").waitFor();
    await enter("Amount");
    await lists(listed(page).first(), ["T-1"]);
    await enter("Ticket");
    await sees(page.locator("[aria-sort=ascending]"), "Ticket");
    await lists(listed(page), byNumber.slice(0, 50));

    const printed = execFileSync("pdftotext", ["-layout", "-", "-"], { input: await page.pdf(), encoding: "utf8" });
    assert.deepEqual(printed.match(/(?<=^\s*)T-\d+/gm), byNumber);
    assert.match(printed, /T-60 .* 9\.00\sUSD +C-2 +order-of-T-60 +support-agent +\w/);
    await lists(listed(page), byNumber.slice(0, 50));
    await enter("Show more");
    await page.reload();
    await lists(listed(page), byNumber);
    await page.setViewportSize({ width: 688, height: 1000 });
    await page.emulateMedia({ media: "print" });
    await checkNothingIsCutOff(page);
    assert.equal(await page.getByRole("columnheader").count(), 7);
  });
}

test("it follows the system's light or dark, and remembers another choice", async (t) => {
  const url = written(["report", "tests/proofs/browser/shop/refunds.jsonl", "--out"]);
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    const page = await open(t, url, { colorScheme });
    const isDark = () =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
    assert.equal(await isDark(), colorScheme === "dark");
    await press(page, "Light or dark");
    await page.reload();
    assert.equal(await isDark(), colorScheme === "light");
  }
});

test("a file of 10,000 decisions draws one screenful, and finds the last", async (t) => {
  /** @type {[string, object][]} */
  const events = [];
  for (let n = 0; n < 10_000; n++) {
    const [ticket, amount] = [`T-${n}`, n % 2 ? "150.00" : "20.00"];
    events.push([
      "refund.requested",
      { ticket, requester: "bot", customer: `C-${n % 500}`, order: `O-${n}`, amount, currency: "USD" },
    ]);
    if (n % 4 === 1) events.push(["approval.granted", { ticket, reviewer: "manager-1", role: "manager" }]);
    events.push(["payout.requested", { ticket, attempt: "a1" }]);
  }
  const log = events.map(([kind, payload], n) =>
    JSON.stringify({ id: `o${n}`, at: new Date(1772445600e3 + n * 1e3), kind, payload }),
  );
  const page = await open(t, written(["report", "-", POLICY, "--out"], log.join("\n")));
  await sees(page, "10,000 tickets");
  t.diagnostic(`opened in ${Math.round(await page.evaluate(() => performance.now()))} ms`);
  await follow(page, "Tickets");
  await sees(page, "Showing 50 of 10,000");
  assert.ok((await page.locator("body :not(script)").count()) < 2000);
  await page.getByRole("searchbox").fill("T-9999");
  await lists(listed(page), ["T-9999"]);
  await follow(page, "T-9999");
  await sees(page.getByRole("region", { name: "Proof" }), "needs the manager's approval");
});

test("months add up exactly, and each currency stays apart", async (t) => {
  const refunds = [
    ["01-05", "0.10", "USD"],
    ["01-20", "0.20", "USD"],
    ["04-01", "7.00", "USD"],
    ["04-02", "500", "JPY"],
  ];
  const log = refunds.flatMap(([day, amount, currency], number) => {
    const payload = { ticket: `T-${number}`, attempt: "a1", requester: "bot", order: `O-${number}`, amount, currency };
    return ["refund.requested", "payout.requested"].map((kind) =>
      JSON.stringify({ at: `2026-${day}T10:00:00Z`, kind, payload }),
    );
  });
  const page = await open(t, written(["report", "-", "--out"], log.join("\n")), phone[1]);
  await page.getByText("Show the figures").click();
  const rows = page.getByRole("region", { name: "Over time" }).locator("tbody tr");
  await lists(rows, ["Jan 20260.302 payouts", "Feb 2026", "Mar 2026", "Apr 20267.001 payout"]);
  await checkScreen(page);
  await follow(page, "JPY");
  await lists(page.locator(".tiles .amount").last(), ["500 JPY"]);
});
