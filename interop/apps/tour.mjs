// Uses most of server-everything through the TypeScript SDK's client, and prints all that it got.
// Arguments: a URL, or a command.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "tour", version: "1" }, { capabilities: { sampling: {}, elicitation: {} } });
const sample = { role: "assistant", model: "none", content: { type: "text", text: "größer" } };
client.setRequestHandler("sampling/createMessage", () => sample);
client.setRequestHandler("elicitation/create", () => ({ action: "decline" }));
const isUrl = command.startsWith("http://");
await client.connect(isUrl ? new StreamableHTTPClientTransport(new URL(command)) : new StdioClientTransport({ command, args }));

const progress = [];
const call = (name, given, options) => client.callTool({ name, arguments: given }, options);
const got = { ping: await client.ping(), tools: await client.listTools(), prompts: await client.listPrompts() };
got.resources = await client.listResources();
got.read = await client.readResource({ uri: got.resources.resources[0].uri });
got.prompt = await client.getPrompt({ name: "simple-prompt" });
got.together = await Promise.all([call("echo", { message: "é\n".repeat(20000) }), call("get-sum", { a: 2, b: 3 })]);
got.image = await call("get-tiny-image", {});
got.sampled = await call("trigger-sampling-request", { prompt: "hello" });
got.asked = await call("trigger-elicitation-request", {});
const onprogress = (step) => progress.push(step.progress);
got.slow = await call("trigger-long-running-operation", { duration: 0.6, steps: 3 }, { onprogress });
// The last step races the result inside the client.
console.log(JSON.stringify({ ...got, progress: progress.slice(0, 2) }));
await client.close();
