// Opens pages in headless Chromium, and checks what every screen must hold to.
import assert from "node:assert/strict";
import axe from "axe-core";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */
/** @typedef {import("playwright-core").BrowserContextOptions} Options */

/** A wait ends as soon as it is met, so a long limit costs nothing, and a busy machine needs one. */
const PATIENCE_MS = 90_000;

export const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
  chromiumSandbox: process.getuid?.() !== 0,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});

/** @type {[string, Options][]} */
export const DEVICES = [
  ["a laptop, in light", { colorScheme: "light" }],
  ["a phone, in dark", { colorScheme: "dark", viewport: { width: 360, height: 740 }, hasTouch: true }],
];

/**
 * The test fails on a script error, a breach of the Content-Security-Policy, an alert, or a request to another place.
 * @param {import("node:test").TestContext} test
 * @param {string} url
 * @param {Options} [options]
 */
export async function open(test, url, options) {
  const isFile = url.startsWith("file:");
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, offline: isFile, ...options });
  page.setDefaultTimeout(PATIENCE_MS);
  /** @type {string[]} */
  const trouble = [];
  const home = isFile ? url.split("#")[0] : `${new URL(url).origin}/`;
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
      trouble.push(message.text());
  });
  page.on("dialog", (dialog) => (trouble.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => request.url().startsWith(home) || trouble.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(trouble, []);
  });
  await page.goto(url);
  return page;
}

/**
 * @param {Page} page
 * @param {string} token
 */
export async function signIn(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
}

/** @type {(within: Page | Locator, name: string | RegExp) => Promise<void>} */
export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();

/** @type {(within: Page | Locator, name: string | RegExp) => Promise<void>} */
export const follow = (within, name) => within.getByRole("link", { name, exact: true }).first().click();

/** @type {(within: Page | Locator, text: string | RegExp) => Promise<void>} */
export const sees = (within, text) => within.getByText(text).filter({ visible: true }).first().waitFor();

/**
 * Waits until the elements have these texts.
 * @param {Locator} elements
 * @param {string[]} texts
 */
export async function lists(elements, texts) {
  const end = Date.now() + PATIENCE_MS;
  while (Date.now() < end && String(await elements.allTextContents()) !== String(texts)) {
    await elements.page().waitForTimeout(50);
  }
  assert.deepEqual(await elements.allTextContents(), texts);
}

/** @param {Page} page */
export const listed = (page) => page.locator("main :is(tbody, article > header) a.id");

/**
 * Presses Tab until the focus is on the element.
 * @param {Locator} element
 */
export async function tabTo(element) {
  for (let presses = 0; !(await element.evaluate((it) => it === document.activeElement)); presses++) {
    assert.ok(presses < 80, `Tab does not reach ${element}`);
    await element.page().keyboard.press("Tab");
  }
}

/** @param {Page} page */
export async function checkNothingIsCutOff(page) {
  const beyond = await page.locator("main *, dialog *, header *").evaluateAll((all) => {
    const { clientWidth } = document.documentElement;
    const spills = (/** @type {Element} */ it) =>
      it.matches("td, th, pre, p, dd") && it.scrollWidth > it.clientWidth + 1;
    return all
      .filter((it) => it.getBoundingClientRect().right > clientWidth + 1 || spills(it))
      .map((it) => it.outerHTML);
  });
  assert.deepEqual(beyond, []);
}

/**
 * Nothing is cut off, and axe finds no fault for a screen reader or in the contrast.
 * @param {Page} page
 */
export async function checkScreen(page) {
  await page.locator("main:not([aria-busy]) h1").waitFor();
  await checkNothingIsCutOff(page);
  if (!(await page.evaluate("window.axe !== undefined"))) await page.evaluate(axe.source);
  /** @type {import("axe-core").AxeResults} */
  const { violations } = await page.evaluate(`axe.run({runOnly: ["wcag2a", "wcag2aa"], resultTypes: ["violations"]})`);
  assert.deepEqual(
    violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
    [],
  );
}
