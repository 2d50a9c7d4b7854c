// Writes a report with the built `countersign`, and opens it in headless Chromium.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const project = fileURLToPath(new URL("../../../", import.meta.url));
const countersign = process.env.COUNTERSIGN ?? join(project, "target/debug/countersign");
const scratch = mkdtempSync(join(tmpdir(), "countersign-page-"));
let written = 0;

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
  chromiumSandbox: process.getuid?.() !== 0,
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});

export async function close() {
  await browser.close();
  rmSync(scratch, { recursive: true });
}

/**
 * @param {string[]} args the logs and their flags
 * @param {string} [input] standard input
 */
export function report(args, input) {
  const out = join(scratch, `${written++}.html`);
  const run = spawnSync(countersign, ["report", ...args, "--out", out], { cwd: project, input, encoding: "utf8" });
  if (run.status !== 0 && run.status !== 1) throw run.error ?? new Error(run.stderr);
  return pathToFileURL(out).href;
}

/**
 * `trouble` gathers script errors, dialogs and requests for anything but the page itself.
 * @param {string} url
 * @param {import("playwright-core").BrowserContextOptions} [options]
 */
export async function open(url, options) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 }, offline: true, ...options });
  /** @type {string[]} */
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on("dialog", (dialog) => (trouble.push(dialog.message()), dialog.dismiss()));
  page.on("request", (request) => request.url() !== url && trouble.push(request.url()));
  await page.goto(url);
  return { page, trouble };
}
