import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

import { Gate } from "countersign";

const BINARY = process.env.COUNTERSIGN ?? "countersign";
const AGENT_KINDS = ["requested", "shadowed", "succeeded", "failed", "timed_out"].map((name) => `payout.${name}`);

/** A real gate on a new store, which ends with the test. */
export async function startGate(t: TestContext, policy?: string, rules = "") {
  const folder = mkdtempSync(join(tmpdir(), "countersign-"));
  if (policy) writeFileSync(join(folder, "policy.ron"), policy);
  writeFileSync(join(folder, "shop.dl"), rules);
  const store = `--store=${join(folder, "gate.db")}`;
  const addToken = (...flags: string[]) =>
    execFileSync(BINARY, ["token", "add", ...flags, store], { encoding: "utf8", stdio: "pipe" }).trim();
  const kinds = ["refund.requested", "refund.proposed", ...AGENT_KINDS].join();
  const token = addToken("agent", "--own-tickets", "--requester=support-agent", `--kinds=${kinds}`);
  const staffKinds = "--kinds=approval.granted,approval.reduced,approval.rejected,order.paid,order.linked,ticket.resolved";
  const staffToken = addToken("staff", "--reviewer=manager-1", "--role=manager", staffKinds);

  const server = spawn(BINARY, ["serve", "--listen=127.0.0.1:0", store], { stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(server, "exit");
  const stop = async () => {
    server.kill();
    await ended;
  };
  t.after(async () => {
    await stop();
    rmSync(folder, { recursive: true });
  });
  let url = "";
  for await (const line of createInterface(server.stdout)) {
    url = line.replace("listening on ", "");
    break;
  }
  if (!url) throw new Error("the gate did not start");

  const warnings: string[] = [];
  const gate = new Gate({ url, token, retries: 1, warn: (message) => warnings.push(message) });
  const staff = new Gate({ url, token: staffToken });
  const review = (kind: string, ticket: string, more: object = {}) =>
    staff.observe(kind, { ticket, reviewer: "manager-1", role: "manager", ...more });
  return { gate, staff, review, token, warnings, stop };
}

/** A relay to the gate. `loses` sees each request's body once the gate has answered, and may drop that answer. */
export async function startRelay(t: TestContext, to: string, loses: (body: string) => boolean): Promise<string> {
  const relay = createServer((request, response) => {
    void text(request).then(async (body) => {
      const headers = { Authorization: request.headers.authorization ?? "" };
      const answer = await fetch(to + request.url, { method: request.method, headers, body: body || undefined });
      const said = await answer.text();
      if (loses(body)) response.destroy();
      else response.writeHead(answer.status).end(said);
    });
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => relay.close().closeAllConnections());
  return `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
}
