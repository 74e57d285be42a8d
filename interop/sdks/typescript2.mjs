// A bare server on the TypeScript SDK 2.x. `interop/test_sdks.py` says what the variables do.
import { createServer } from "node:http";
import { localhostOriginValidation, toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer, ProtocolError, ResourceTemplate } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const { ADVISED, CARELESS } = process.env;
const text = (text) => ({ content: [{ type: "text", text }] });

function read({ href: uri }) {
  if (["note://index", "note://notes/one"].includes(uri)) return { contents: [{ uri, text: "one" }] };
  throw new ProtocolError(-32002, "No such note");
}

function build() {
  const server = new McpServer({ name: "notes", version: "1" });
  const inputSchema = z.object({ a: z.number(), b: z.number() });
  const outputSchema = z.object({ sum: z.number() });
  server.registerTool("add", { description: "Adds two numbers", inputSchema, outputSchema }, ({ a, b }) => (
    { ...text(JSON.stringify({ sum: a + b })), structuredContent: { sum: a + b } }
  ));
  server.registerTool("hello", { description: "Says hello" }, () => {
    if (CARELESS) console.log("Greeting");
    return text("hello");
  });
  server.registerResource("index", "note://index", {}, read);
  server.registerResource("note", new ResourceTemplate("note://notes/{name}", { list: undefined }), {}, read);
  const argsSchema = z.object({ name: z.string() });
  server.registerPrompt("greet", { description: "Greets someone", argsSchema }, ({ name }) => (
    { messages: [{ role: "user", content: { type: "text", text: `Hello, ${name}.` } }] }
  ));
  return server;
}

if (process.env.PORT) {
  const handle = toNodeHandler(createMcpHandler(build));
  const admits = ADVISED ? localhostOriginValidation() : () => true;
  const server = createServer((request, response) => admits(request, response) && handle(request, response));
  server.listen(Number(process.env.PORT), "127.0.0.1");
} else {
  serveStdio(build);
}
