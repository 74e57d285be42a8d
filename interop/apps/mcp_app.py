"""A small app on either generation of the Python MCP SDK. With PORT set it serves HTTP on loopback."""

import os

try:
    from mcp.server import MCPServer
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer

app = MCPServer("app")


@app.tool()
def add(a: int, b: int) -> int:
    """Adds two integers."""
    return a + b


@app.resource("note://one")
def note() -> str:
    return "one"


@app.prompt()
def greet(name: str) -> str:
    return f"Hello, {name}."


if "PORT" in os.environ:
    import uvicorn

    uvicorn.run(app.streamable_http_app(), host="127.0.0.1", port=int(os.environ["PORT"]))
else:
    app.run()
