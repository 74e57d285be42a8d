// Uses a server through the TypeScript SDK's client. Arguments: ERA, then a URL or a command.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [era, command, ...args] = process.argv.slice(2);
const mode = era === "legacy" ? "legacy" : { pin: era };
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
const isUrl = command.startsWith("http://");
await client.connect(isUrl ? new StreamableHTTPClientTransport(new URL(command)) : new StdioClientTransport({ command, args }));
await client.listTools();
const sum = await client.callTool({ name: "add", arguments: { a: 2, b: 3 } });
const note = await client.readResource({ uri: "example://notes/retries" });
console.log(client.getNegotiatedProtocolVersion(), sum.structuredContent.sum, note.contents.length);
await client.close();
