// Says for each client of the TypeScript SDK whether it can list and call the one tool of the server that it starts.
const [command, ...args] = process.argv.slice(2);
const packages = {
  "TypeScript SDK 1 client": ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  "TypeScript SDK 2 client": ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
};
const refusals = {};
for (const [host, modules] of Object.entries(packages)) {
  const [{ Client }, { StdioClientTransport }] = await Promise.all(modules.map((name) => import(name)));
  const client = new Client({ name: "user", version: "1" });
  try {
    await client.connect(new StdioClientTransport({ command, args, env: process.env }));
    const { tools } = await client.listTools();
    await client.callTool({ name: tools[0].name, arguments: {} });
  } catch (error) {
    refusals[host] = error.message.slice(0, 200);
  }
  await client.close();
}
console.log(JSON.stringify(refusals));
