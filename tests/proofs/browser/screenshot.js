// Rewrites docs/images/report.png.
import { join } from "node:path";
import { close, open, project, report } from "./pages.js";

const url = report(["tests/proofs/browser/shop/refunds.jsonl"]);
const { page } = await open(url, { viewport: { width: 1400, height: 960 }, deviceScaleFactor: 1.5 });
await page.locator(".row", { hasText: "disputed" }).first().click();
await page.locator('.node[data-kind="observation"]', { hasText: "dispute" }).first().click();
await page.evaluate(() => scrollTo(0, 0));
await page.screenshot({ path: join(project, "docs/images/report.png") });
await close();
