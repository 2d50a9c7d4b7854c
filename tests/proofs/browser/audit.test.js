import assert from "node:assert/strict";
import { after, test } from "node:test";
import { DEVICES, browser, checkScreen, follow, listed, lists, open, sees } from "./pages.js";
import { written } from "./programs.js";

after(() => browser.close());
const url = written(["audit", "examples/runs", "nowhere", "--contract=examples/runs/contract.json", "--html"], "", [2]);

for (const [device, options] of DEVICES) {
  test(`a failed run shows who said what, when, and the records, on ${device}`, async (t) => {
    const page = await open(t, url, options);
    await lists(listed(page), ["approved", "rejected", "nowhere"]);
    await checkScreen(page);
    await page.getByRole("searchbox").fill("ord-51");
    await lists(listed(page), ["approved", "rejected"]);
    await follow(page, "Failed 1");
    await page.reload();
    await lists(listed(page), ["rejected"]);
    await follow(page, "rejected");
    await sees(page.locator(".summary"), "refunded 48.00 USD on ORD-51 after rejection EV-4");
    await sees(page.locator("blockquote"), "The refund was approved and paid.");
    await follow(page, "EV-4");
    await page.reload();
    const chosen = page.locator("[data-chosen]");
    await sees(chosen, /"decision":"rejected"/);
    assert.match(await chosen.innerText(), /10:03:00[^]*manager@example\.com rejected[^]*trajectory\.jsonl line 4/);
    await follow(page, "Approval rejected");
    await sees(chosen, "Rule: A refund after its approval was rejected fails.");
    await checkScreen(page);
  });
}
