// Users' text stays text, on every screen.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { startGate } from "./gate.js";
import { DEVICES, browser, checkNothingIsCutOff, open, press, sees, signIn } from "./pages.js";
import { scratchFile, written } from "./programs.js";

after(() => browser.close());
const [, [, phone]] = DEVICES;
const MARKUP = `</script><!--<img src=x onerror=alert(1)>"'&amp;`;
const HOSTILE = `${MARKUP}\u202e${"w".repeat(80)}`;

/** @param {import("./pages.js").Page} page */
async function checkText(page) {
  await sees(page.locator("main"), `${MARKUP}\\u{202e}w`);
  // Each round unfolds one more level.
  for (let round = 0; round < 4; round++) {
    await page.locator("details").evaluateAll((all) => all.forEach((it) => it.setAttribute("open", "")));
    await page.waitForTimeout(100);
  }
  assert.equal(await page.locator("img").count(), 0);
  assert.doesNotMatch((await page.locator("main").textContent()) + (await page.title()), /\u202e/);
  await checkNothingIsCutOff(page);
}

test("from a gate and from its report", async (t) => {
  const gate = await startGate(t);
  await gate.ask(HOSTILE, "150.00", { order: HOSTILE, customer: HOSTILE, [HOSTILE]: HOSTILE, constructor: "x" });
  await gate.mayPay(HOSTILE, HOSTILE);
  await gate.state("refund.observed", {
    receipt: `re${HOSTILE}`,
    order: HOSTILE,
    amount: "5.00",
    currency: "USD",
    status: "succeeded",
  });
  await gate.state("fraud.flagged", { customer: `other${HOSTILE}`, flag: HOSTILE });
  await gate.state("payouts.frozen", { requester: HOSTILE }, "operator");

  const reviewing = await open(t, gate.url, phone);
  await signIn(reviewing, gate.tokens.manager);
  await press(reviewing, "Reject");
  await checkText(reviewing);
  const file = written(["report", "-", "--policy-from-log", "--out"], await gate.log());
  await reviewing.getByLabel("Why").fill(HOSTILE);
  await press(reviewing.getByRole("dialog"), "Reject");
  await sees(reviewing.locator(".message"), MARKUP);

  const id = encodeURIComponent(HOSTILE);
  for (const url of [`${gate.url}/`, file]) {
    const page = await open(t, url, phone);
    if (url !== file) await signIn(page, gate.tokens.operator);
    for (const screen of [
      url === file && "inbox",
      "attention",
      `tickets?q=${id}`,
      `tickets?tag=${id}`,
      `tickets/${id}`,
      `tickets/no${id}`,
    ]) {
      if (!screen) continue;
      await page.goto(`${url}#/${screen}`);
      await page.reload();
      if (screen.includes("tag=")) await sees(page, "No ticket matches");
      else if (screen.includes("/no")) await sees(page, "<img src=x");
      else await checkText(page);
    }
  }
});

test("in the overview, where a requester is named", async (t) => {
  const payload = { ticket: "T-1", requester: HOSTILE, order: "O-1", amount: "5.00", currency: "USD" };
  await checkText(
    await open(t, written(["report", "-", "--out"], JSON.stringify({ kind: "refund.requested", payload })), phone),
  );
});

test("in an audit", async (t) => {
  const chat = scratchFile(".json");
  const call = { type: "tool_use", id: "c1", name: "refund_execute", input: { orderId: HOSTILE } };
  writeFileSync(
    chat,
    JSON.stringify({
      id: HOSTILE,
      messages: [
        { role: "user", content: HOSTILE },
        { role: "assistant", content: [call] },
      ],
    }),
  );
  const page = await open(
    t,
    written(["audit", chat, "--contract=examples/runs/contract.json", "--html"], "", [1, 3]),
    phone,
  );
  await checkText(page);
  await page.locator("a.id").click();
  await sees(page.locator("blockquote"), MARKUP);
  await checkText(page);
});
