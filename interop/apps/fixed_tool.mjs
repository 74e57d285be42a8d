// Serves the one tool in TOOL, and answers its call with RESULT. No SDK is in between to repair either.
import { createInterface } from "node:readline";

const results = {
  initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "fixed", version: "1" } },
  ping: {},
  "tools/list": { tools: [JSON.parse(process.env.TOOL)] },
  "tools/call": JSON.parse(process.env.RESULT),
};
if (process.env.PADDING) results["tools/call"].content = [{ type: "text", text: "a".repeat(process.env.PADDING) }];

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const outcome = method in results ? { result: results[method] } : { error: { code: -32601, message: "Unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}
