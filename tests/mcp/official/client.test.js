// The official TypeScript client through the proxy.
import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const scratch = mkdtempSync(join(tmpdir(), "countersign-"));
after(() => rmSync(scratch, { recursive: true }));

/** @param {string} tools */
function proxy(tools) {
  const store = join(mkdtempSync(join(scratch, "store-")), "gate.db");
  return [process.env.COUNTERSIGN ?? "countersign", "mcp", "--tools", tools, "--store", store];
}

/**
 * @template T
 * @param {string[]} words
 * @param {"auto" | "legacy"} mode
 * @param {(client: Client) => Promise<T>} use
 */
async function connected([command, ...args], mode, use) {
  const capabilities = { elicitation: { form: {} }, sampling: {} };
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("elicitation/create", async () => ({ action: "accept", content: { sure: true, name: "x" } }));
  client.setRequestHandler("sampling/createMessage", async () => ({
    model: "scripted",
    role: "assistant",
    content: { type: "text", text: "Hello." },
  }));
  await client.connect(new StdioClientTransport({ command, args }));
  try {
    return await use(client);
  } finally {
    await client.close();
  }
}

for (const server of [["--", "python", "server.py"], ["--upstream", process.env.SERVER ?? ""]]) {
  for (const [mode, revision] of /** @type {const} */ ([["auto", "2026-07-28"], ["legacy", "2025-11-25"]])) {
    test(`a refund is made once in revision ${revision}, with ${server[0]}`, () =>
      connected([...proxy("stripe"), ...server], mode, async (client) => {
        assert.equal(client.getNegotiatedProtocolVersion(), revision);
        for (const [amount, said] of [[25000, "approval_missing"], [4000, "succeeded"], [4000, "already_paid"]]) {
          const result = await client.callTool({ name: "create_refund", arguments: { payment_intent: "pi", amount } });
          assert.match(JSON.stringify(result.content), new RegExp(`${said}`));
          assert.equal(result.isError ?? false, said !== "succeeded");
        }
        assert.deepEqual((await client.callTool({ name: "list_refunds" })).content, [{ type: "text", text: "[4000]" }]);
      }));
  }
}

/** @param {Client} client */
async function tour(client) {
  /** @type {[string, Record<string, unknown>][]} */
  const calls = [
    ["echo", { message: "é \u2028 \"tools/call\"\n" }],
    ["get-sum", { a: 0.1, b: 2 }],
    ["get-tiny-image", {}],
    ["get-structured-content", { location: "Chicago" }],
    ["get-annotated-message", { messageType: "error", includeImage: true }],
    ["trigger-long-running-operation", { duration: 0.2, steps: 2 }],
    ["trigger-sampling-request", { prompt: "Hi" }],
    ["trigger-elicitation-request", {}],
  ];
  const { resources } = await client.listResources();
  /** @type {unknown[]} */
  const seen = [client.getServerCapabilities(), client.getInstructions(), resources, await client.listPrompts()];
  seen.push(await client.readResource({ uri: resources[0].uri }), await client.getPrompt({ name: "simple-prompt" }));
  for (const [name, values] of calls) {
    const result = await client.callTool({ name, arguments: values });
    assert.ok(!result.isError, JSON.stringify(result));
    seen.push(result);
  }
  seen.push(await client.listTools(), await client.callTool({ name: "get-sum", arguments: { a: "one" } }));
  return seen;
}

test("server-everything behaves the same with and without the proxy", async () => {
  const server = [process.execPath, "node_modules/@modelcontextprotocol/server-everything/dist/index.js"];
  const direct = await connected(server, "legacy", tour);
  assert.deepEqual(await connected([...proxy("everything.ron"), "--", ...server], "legacy", tour), direct);
});
