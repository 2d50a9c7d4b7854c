// Rewrites docs/images/studio.png, from the demo shop. Run it with `npm run screenshot`.
import { join } from "node:path";
import { browser, sees } from "./pages.js";
import { listen, project } from "./programs.js";

const demo = await listen(["studio", "--demo"]);
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 1010 }, deviceScaleFactor: 1.5 });
  await page.goto(demo.url);
  await page
    .getByRole("button", { name: /manager/i })
    .first()
    .click();
  await sees(page, "Earlier refunds");
  await page.mouse.move(0, 0);
  await page.screenshot({ path: join(project, "docs/images/studio.png") });
} finally {
  await Promise.all([browser.close(), demo.stop()]);
}
