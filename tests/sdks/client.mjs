// Drives the official TypeScript MCP client: client.mjs COMMAND...
// Lists the tools, then makes the tool call on each line of input and prints its result.

import process from "node:process";
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

/**
 * @param {number} id
 * @param {unknown} result
 */
function print(id, result) {
  process.stdout.write(`${JSON.stringify({ id, result })}\n`);
}

const [command = "", ...args] = process.argv.slice(2);
const env = /** @type {Record<string, string>} */ (process.env);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env }));
// Listing also makes the client check each result against its tool's output schema.
const { tools } = await client.listTools();
print(0, tools.map((tool) => tool.name));
for await (const line of createInterface({ input: process.stdin })) {
  /** @type {{id: number, params: {name: string, arguments: Record<string, unknown>}}} */
  const request = JSON.parse(line);
  print(request.id, await client.callTool(request.params));
}
await client.close();
