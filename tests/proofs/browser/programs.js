// Runs the built `countersign`: to write a page, or as a server.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";

export const project = fileURLToPath(new URL("../../../", import.meta.url));
const countersign = process.env.COUNTERSIGN ?? join(project, "target/debug/countersign");
const scratch = mkdtempSync(join(tmpdir(), "countersign-studio-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
let made = 0;

/** @param {string} ending */
export const scratchFile = (ending) => join(scratch, `${made++}${ending}`);

/**
 * @param {string[]} args
 * @param {string} [input]
 */
export function run(args, input, allowed = [0, 1]) {
  const { status, stdout, stderr, error } = spawnSync(countersign, args, { cwd: project, input, encoding: "utf8" });
  if (!allowed.includes(status ?? -1)) throw error ?? new Error(stderr);
  return stdout.trim();
}

/**
 * The address of the page that a command writes.
 * @param {string[]} args which end with the flag that names the file
 * @param {string} [input]
 * @param {number[]} [allowed] exit codes
 */
export function written(args, input, allowed) {
  const file = scratchFile(".html");
  run([...args, file], input, allowed);
  return pathToFileURL(file).href;
}

/**
 * Starts a server on a free loopback port.
 * @param {string[]} args
 */
export async function listen(args) {
  const server = spawn(countersign, [...args, "--listen=127.0.0.1:0"], {
    cwd: project,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const ended = once(server, "exit");
  const stop = async () => void (server.kill(), await ended);
  for await (const line of createInterface(server.stdout)) {
    const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(line) ?? [];
    if (url) return { url, stop };
  }
  throw new Error(`countersign ${args.join(" ")} did not start`);
}
