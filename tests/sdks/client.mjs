// Drives the official TypeScript MCP client: client.mjs COMMAND...
// Lists the tools, then makes the request on each line of input and prints its result.
// A subscription's updates are printed as they come.

import process from "node:process";
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ResourceUpdatedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";

/**
 * @param {number | string} id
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
client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => {
  print("updated", params.uri);
});
/** @type {Record<string, (params: never) => Promise<unknown>>} */
const methods = {
  "tools/call": (params) => client.callTool(params),
  "prompts/list": () => client.listPrompts(),
  "prompts/get": (params) => client.getPrompt(params),
  "resources/list": () => client.listResources(),
  "resources/templates/list": () => client.listResourceTemplates(),
  "resources/read": (params) => client.readResource(params),
  "resources/subscribe": (params) => client.subscribeResource(params),
  "completion/complete": (params) => client.complete(params),
};
for await (const line of createInterface({ input: process.stdin })) {
  /** @type {{id: number, method: string, params: never}} */
  const request = JSON.parse(line);
  print(request.id, await methods[request.method]?.(request.params));
}
await client.close();
