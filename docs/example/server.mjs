// The server of the README, on the TypeScript SDK. Its bug: `tag` is optional, and the handler takes it for granted.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

const notes = [{ title: "Shopping", tags: ["home"] }];
const server = new McpServer({ name: "notes", version: "1.0.0" });

server.registerTool(
  "search",
  {
    description: "Finds notes by a word in their title",
    inputSchema: { word: z.string(), tag: z.string().optional() },
  },
  ({ word, tag }) => {
    const wanted = tag.toLowerCase();
    const found = notes.filter((note) => note.title.includes(word) && (!wanted || note.tags.includes(wanted)));
    return { content: [{ type: "text", text: JSON.stringify(found) }] };
  },
);

await server.connect(new StdioServerTransport());
