"""A bare server on the low-level `Server` of the Python SDK 2.x. `interop/test_sdks.py` says what the variables do."""

import json
import os

import anyio
from events import Events
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

ADVISED, CARELESS = "ADVISED" in os.environ, "CARELESS" in os.environ


def numbers(*names):
    return {"type": "object", "properties": {name: {"type": "number"} for name in names}, "required": list(names)}


def text(words):
    return types.TextContent(type="text", text=words)


def listing(page):
    async def handler(_, params):
        if params and params.cursor is not None and not CARELESS:
            raise MCPError(types.INVALID_PARAMS, "No such page")
        return page

    return handler


async def call_tool(_, params):
    if params.name == "hello":
        return types.CallToolResult(content=[text("hello")])
    if params.name != "add" and CARELESS:
        return types.CallToolResult(content=[text(f"Unknown tool: {params.name}")], is_error=True)
    if params.name != "add":
        raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name}")
    terms = [(params.arguments or {}).get(name) for name in "ab"]
    if any(type(term) not in (int, float) for term in terms):
        return types.CallToolResult(content=[text("a and b must be numbers")], is_error=True)
    total = {"sum": sum(terms)}
    return types.CallToolResult(content=[text(json.dumps(total))], structured_content=total)


async def read_resource(context, params):
    if params.uri in ("note://index", "note://notes/one"):
        return types.ReadResourceResult(contents=[types.TextResourceContents(uri=params.uri, text="one")])
    is_early = context.protocol_version < "2026-07-28" and not CARELESS
    raise MCPError(-32002 if is_early else types.INVALID_PARAMS, f"Unknown resource: {params.uri}", {"uri": params.uri})


async def get_prompt(_, params):
    if params.name != "greet" or "name" not in (params.arguments or {}):
        raise ValueError("No such prompt") if CARELESS else MCPError(types.INVALID_PARAMS, "No such prompt")
    message = types.PromptMessage(role="user", content=text(f"Hello, {params.arguments['name']}."))
    return types.GetPromptResult(messages=[message])


tools = [
    types.Tool(name="add", description="Adds", input_schema=numbers("a", "b"), output_schema=numbers("sum")),
    types.Tool(name="hello", description="Says hello", input_schema=numbers()),
]
template = types.ResourceTemplate(name="note", uri_template="note://notes/{name}")
prompt = types.Prompt(name="greet", arguments=[types.PromptArgument(name="name", required=True)])
app = Server(
    "notes",
    version="1",
    on_list_tools=listing(types.ListToolsResult(tools=tools)),
    on_list_resources=listing(types.ListResourcesResult(resources=[types.Resource(name="index", uri="note://index")])),
    on_list_resource_templates=listing(types.ListResourceTemplatesResult(resource_templates=[template])),
    on_list_prompts=listing(types.ListPromptsResult(prompts=[prompt])),
    on_call_tool=call_tool,
    on_read_resource=read_resource,
    on_get_prompt=get_prompt,
)


async def over_stdio():
    async with stdio_server() as streams:
        await app.run(*streams, app.create_initialization_options())


if "PORT" in os.environ:
    import uvicorn

    served = app.streamable_http_app(event_store=Events() if ADVISED else None)
    uvicorn.run(served, host="127.0.0.1", port=int(os.environ["PORT"]))
else:
    anyio.run(over_stdio)
