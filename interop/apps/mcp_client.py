"""Uses a server through the Python SDK's client. Arguments: ERA, then a URL or a command."""

import asyncio
import sys

from mcp import Client, StdioServerParameters


async def main(era, command, *args):
    server = command if command.startswith("http://") else StdioServerParameters(command=command, args=list(args))
    async with Client(server, mode="legacy" if era == "legacy" else "auto") as client:
        await client.list_tools()
        total = await client.call_tool("add", {"a": 2, "b": 3})
        note = await client.read_resource("example://notes/retries")
        print(client.protocol_version, total.structured_content["sum"], len(note.contents))


asyncio.run(main(*sys.argv[1:]))
