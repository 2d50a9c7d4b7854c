import assert from "node:assert/strict";
import { after, test } from "node:test";
import { close, open, report } from "./pages.js";

after(close);
const shop = report(["tests/proofs/browser/shop/refunds.jsonl"]);

/** @param {[string, object][]} events */
const log = (events) =>
  events
    .map(([kind, payload], n) => JSON.stringify({ id: `o${n}`, at: new Date(1772445600e3 + n * 1e3), kind, payload }))
    .join("\n");

test("the list is filtered by category, by words and by reason", async () => {
  const { page, trouble } = await open(shop);
  const titles = () => page.locator(".row b").allTextContents();
  const chips = await page.locator(".chip").allTextContents();
  assert.deepEqual(chips, ["All 10", "Allowed 3", "Blocked 3", "Waiting 3", "Violating 1", "Alerts 0"]);
  await page.getByRole("button", { name: "Violating" }).click();
  assert.deepEqual(await titles(), ["T-105 · a1"]);
  await page.getByRole("button", { name: "approval_expired" }).first().click();
  assert.deepEqual(await titles(), ["T-104 · a1", "T-103", "T-104"]);
  await page.getByRole("searchbox").fill("ord-2207 BLOCKED o14");
  assert.deepEqual(await titles(), ["T-103 · a1"]);
  await page.getByRole("searchbox").fill("no such thing");
  assert.equal(await page.locator("#count").textContent(), "Nothing to show.");
  assert.equal(await page.locator("#entry").isVisible(), false);
  assert.deepEqual(trouble, []);
});

test("a click on a node shows the rule or the source line", async () => {
  const { page } = await open(shop);
  await page.locator(".row", { hasText: "disputed" }).first().click();
  assert.match(await page.locator("#timeline [aria-current]").innerText(), /asked to pay: blocked/);
  await page.locator(".node", { hasText: "hold_active" }).click();
  assert.match(await page.locator("#node").innerText(), /Active\(.*<-[^]*ontology\/rules\.dl:\d+/);
  await page.locator('.node[data-kind="observation"]', { hasText: "dispute" }).click();
  assert.match(
    await page.locator("#node").innerText(),
    /"kind":"dispute\.opened"[^]*refunds\.jsonl:\d+\nSHA-256 \w{64}/,
  );
});

test("no box of a proof covers another", async () => {
  const { page } = await open(shop);
  for (const row of await page.locator(".row").all()) {
    await row.click();
    const boxes = await page
      .locator(".node")
      .evaluateAll((all) => all.map((it) => it.getBoundingClientRect().toJSON()));
    assert.ok(boxes.length > 3);
    for (const [at, one] of boxes.entries()) {
      const isApart = (/** @type {DOMRect} */ other) =>
        one.right <= other.left || other.right <= one.left || one.bottom <= other.top || other.bottom <= one.top;
      assert.ok(boxes.slice(at + 1).every(isApart), await row.innerText());
    }
  }
});

test("the keyboard reaches the search, the list and every node", async () => {
  const { page } = await open(shop);
  const focused = () => page.locator(":focus").innerText();
  await page.keyboard.press("/");
  await page.keyboard.type("T-102");
  await page.keyboard.press("ArrowDown");
  assert.match(await focused(), /Blocked/);
  await page.keyboard.press("ArrowDown");
  assert.match(await page.locator("#entry-title").innerText(), /Allowed/);
  await page.keyboard.press("Tab");
  assert.match(await focused(), /was allowed/);
  const labels = await page.locator(".node span").allTextContents();
  for (const label of labels.slice(1)) {
    await page.keyboard.press("ArrowDown");
    assert.equal(await page.locator("#node-label").textContent(), label);
  }
  await page.keyboard.press("Escape");
  assert.match(await focused(), /T-102/);
});

test("it follows the system's light or dark, and the button overrides that", async () => {
  for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
    const { page } = await open(shop, { colorScheme });
    const isDark = () =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)) < 128);
    assert.equal(await isDark(), colorScheme === "dark");
    await page.locator("#theme").click();
    assert.equal(await isDark(), colorScheme === "light");
  }
});

test("text from the log stays text", async () => {
  const ticket = `</script><!--<img src=x onerror=alert(1)>"'&amp;`;
  const request = { ticket, requester: ticket, order: ticket, amount: "150", currency: "USD" };
  const input = log([
    ["refund.requested", request],
    ["payout.requested", { ticket, attempt: "a" }],
    ["fraud.flagged", { customer: ticket }],
  ]);
  const { page, trouble } = await open(report(["-"], input));
  await page.locator('.node[data-kind="observation"]').first().click();
  assert.equal(await page.locator(".row b").first().textContent(), `${ticket} · a`);
  assert.ok((await page.locator(".notice").first().innerText()).includes(ticket));
  assert.equal(await page.locator("img").count(), 0);
  assert.deepEqual(trouble, []);
});

test("with 10,000 decisions it draws one screenful, and finds the last", async (context) => {
  /** @type {[string, object][]} */
  const events = [];
  for (let n = 0; n < 10_000; n++) {
    const [ticket, amount] = [`T-${n}`, n % 2 ? "150.00" : "20.00"];
    events.push([
      "refund.requested",
      { ticket, requester: "bot", customer: `C-${n % 500}`, order: `O-${n}`, amount, currency: "USD" },
    ]);
    if (n % 4 === 1) events.push(["approval.granted", { ticket, reviewer: "mia", role: "manager" }]);
    events.push(["payout.requested", { ticket, attempt: "a1" }]);
  }
  const { page, trouble } = await open(report(["-", "--policy", "tests/proofs/browser/shop/policy.ron"], log(events)));
  const ready = await page.evaluate(
    () => /** @type {PerformanceNavigationTiming} */ (performance.getEntriesByType("navigation")[0]).loadEventEnd,
  );
  context.diagnostic(`opened in ${Math.round(ready)} ms`);
  assert.ok((await page.locator("body :not(script)").count()) < 2000);
  await page.getByRole("searchbox").fill("T-9999");
  assert.match(await page.locator(".node.conclusion").innerText(), /T-9999 was blocked/);
  assert.deepEqual(trouble, []);
});
