// A small stdio app on the TypeScript MCP SDK.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

serveStdio(() => {
  const server = new McpServer({ name: "app", version: "1" });
  server.registerTool("hello", { description: "Greets" }, async () => ({ content: [{ type: "text", text: "hello" }] }));
  return server;
});
